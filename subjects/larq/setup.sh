# shellcheck shell=bash disable=SC2034,SC2154
default_version=0.16.0

set_up() {
    local environment=$cache/$version
    if [[ ! -e $environment/installed ]]; then
        "${PYTHON:-python3}" -m venv --clear "$environment" || fail "Python with venv is needed"
        # The wheel's interpreter runs without TensorFlow, but was built for NumPy 1.
        "$environment/bin/pip" install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
            "larq-compute-engine==$version" flatbuffers==26.12.11 numpy==1.26.4 >&2 ||
            fail "larq-compute-engine $version did not install; set PYTHON to a Python that it has a wheel for, such as 3.11"
        touch "$environment/installed"
    fi
    export PYTHON=$environment/bin/python
}
