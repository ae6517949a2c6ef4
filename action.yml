name: stridefuzz
description: Fuzz CUDA kernels and GPU array code, on a Linux runner with no GPU
branding:
  icon: grid
  color: blue

inputs:
  targets:
    description: Kernel files or names of targets, apart by spaces or lines. Patterns such as kernels/*.toml work.
  time:
    description: How long to fuzz in all
    default: 5m
  replay:
    description: Case files or folders to replay first
  known:
    description: A known.toml, of findings that do not fail the job
  seed:
    description: A random one if empty
  shard:
    description: I/N, for a job of a matrix
  jobs:
    description: How many workers run at once; one for each core if empty
  device:
    description: virtual, or cuda on a runner with a card
    default: virtual
  python:
    description: A Python module with a subject
  program:
    description: The path of your own subject's program, to run in place of stridefuzz
  install-cuda:
    description: Whether to install a CUDA compiler if the runner has none
    default: "true"
  name:
    description: Names the cache, the artifact and the folder. Each use in a workflow needs its own.
    default: fuzz

outputs:
  reports:
    description: The folder with fuzz.sarif, fuzz.xml, fuzz.html, fuzz.md and fuzz.json
    value: stridefuzz-out/${{ inputs.name }}/reports

runs:
  using: composite
  steps:
    - name: Check the inputs
      id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" check'
      env:
        INPUT_NAME: ${{ inputs.name }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_PROGRAM: ${{ inputs.program }}

    - name: Restore the command
      id: command
      if: inputs.program == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/stridefuzz
        key: stridefuzz-command-${{ steps.check.outputs.source }}
    - name: Build the command
      if: inputs.program == '' && steps.command.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" install'
    - name: Keep the command
      if: inputs.program == '' && steps.command.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/stridefuzz
        key: stridefuzz-command-${{ steps.check.outputs.source }}

    - name: Restore the corpus
      id: corpus
      uses: actions/cache/restore@v4
      with:
        path: stridefuzz-out/${{ inputs.name }}
        key: stridefuzz-corpus/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: stridefuzz-corpus/${{ inputs.name }}/
    - name: Fuzz
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" fuzz'
      env:
        INPUT_NAME: ${{ inputs.name }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_TIME: ${{ inputs.time }}
        INPUT_REPLAY: ${{ inputs.replay }}
        INPUT_KNOWN: ${{ inputs.known }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_DEVICE: ${{ inputs.device }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_PROGRAM: ${{ inputs.program }}
        INPUT_INSTALL_CUDA: ${{ inputs.install-cuda }}
    - name: Keep the corpus
      if: ${{ !cancelled() && steps.corpus.outcome == 'success' }}
      uses: actions/cache/save@v4
      with:
        path: stridefuzz-out/${{ inputs.name }}
        key: ${{ steps.corpus.outputs.cache-primary-key }}
    - name: Upload the findings and reports
      if: ${{ !cancelled() && steps.corpus.outcome == 'success' }}
      uses: actions/upload-artifact@v4
      with:
        name: stridefuzz-${{ inputs.name }}
        overwrite: true
        path: |
          stridefuzz-out/${{ inputs.name }}/findings
          stridefuzz-out/${{ inputs.name }}/reports
