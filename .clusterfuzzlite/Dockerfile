FROM gcr.io/oss-fuzz-base/base-builder-rust

# The image's own nightly may be older than the crate's rust-version. Stable Rust ships the
# sanitizer too, behind the second variable.
ENV RUSTUP_TOOLCHAIN=1.95.0 RUSTC_BOOTSTRAP=1
RUN rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src

COPY . $SRC/stridefuzz
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/stridefuzz
