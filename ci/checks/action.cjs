// The `run` steps of action.yml, as a runner carries them out. GitHub's own actions are left out.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const yaml = require("yaml");
const { Project, repository } = require("./project.cjs");

const action = yaml.parse(fs.readFileSync(`${repository}/action.yml`, "utf8"));
const steps = action.runs.steps.filter((step) => step.run);

function use(project, inputs) {
  const runner = {
    GITHUB_ACTIONS: "true",
    GITHUB_ACTION_PATH: repository,
    GITHUB_OUTPUT: project.path("runner/output"),
    GITHUB_STEP_SUMMARY: project.path("runner/summary"),
    RUNNER_TEMP: project.path("runner"),
  };
  // As if from the cache, so that the one step with a condition, the build, is skipped.
  fs.cpSync(process.env.STRIDEFUZZ, project.path("runner/stridefuzz/bin/stridefuzz"));
  const given = { time: "1s", jobs: "1", "install-cuda": "false", ...inputs };
  const expand = (text) => text.replace(/\$\{\{ inputs\.([\w-]+) \}\}/g, (_, name) => given[name] ?? action.inputs[name].default ?? "");
  let run;
  for (const step of steps.filter((step) => !step.if)) {
    const env = Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, expand(value)]));
    run = project.spawn("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step.run)], { ...runner, ...env });
    if (run.status !== 0) break;
  }
  return { ...run, reports: expand(action.outputs.reports.value) };
}

test("it fails on a finding, and leaves the reports where it says", (t) => {
  const project = new Project(t);
  const run = use(project, { targets: "gpu/diff*.toml gpu/scale.toml" });
  assert.equal(run.status, 1, run.log);
  const [result] = JSON.parse(project.read(run.reports, "fuzz.sarif")).runs[0].results;
  assert.equal(result.locations[0].physicalLocation.artifactLocation.uri, "gpu/differences.cu");
  assert.match(project.read("runner/summary"), /### race/);
  assert.match(run.log, /^::stop-commands::(.+)\n[^]*race: [^]*\n::\1::\n$/);
  assert.match(project.read("runner/output"), /^source=\w{64}\n$/);
});

test("it passes a right kernel, and known findings", (t) => {
  const project = new Project(t, "my kernels");
  project.addFindings();
  const run = use(project, { targets: "\r\nmy kernels/scale.toml\r\n", replay: "cases/1.case\ncases/3.case", known: "known.toml" });
  assert.equal(run.status, 0, run.log);
  assert.match(project.read("runner/summary"), /no new findings, 2 known/);
});

test("it is not green with nothing to fuzz", (t) => {
  for (const targets of ["", " \n", "nowhere/*.toml", "--help"]) {
    assert.equal(use(new Project(t), { targets }).status, 2, targets);
  }
});

test("no input runs as code", (t) => {
  assert.deepEqual(steps.filter((step) => step.run.includes("${{")), []);
  const project = new Project(t);
  const code = "a[$(touch ran)]`touch ran`\"; touch ran; '\ntouch ran";
  for (const name of Object.keys(action.inputs)) {
    const run = use(project, { targets: "reshape", [name]: code });
    assert.ok(!fs.existsSync(project.path("ran")), name);
    assert.notEqual(run.status, 0, name);
  }
});
