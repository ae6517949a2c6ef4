// The scripts that the workflows call.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const { Project, repository } = require("./project.cjs");

function script(project, name, ...args) {
  const env = { STRIDEFUZZ_OUT: project.path("out"), CASES: "500", TIME: "1s", CUDA_VISIBLE_DEVICES: "" };
  return project.spawn(`${repository}/ci/${name}`, args, { ...env, GITHUB_STEP_SUMMARY: project.path("summary") });
}

test("the pull-request job replays, and repeats its run", (t) => {
  const project = new Project(t);
  const counts = () => {
    const run = script(project, "pull-request", "program");
    assert.equal(run.status, 0, run.log);
    const { compared, refused, huge } = JSON.parse(project.read("out/pull-request/reports/fuzz.json"));
    return [compared, refused, huge];
  };
  assert.deepEqual(counts(), counts());
  assert.match(project.read("summary"), /^# Replay\n## stridefuzz: no findings\n[^]*\n# Fuzz\n/);
});

test("a finding of the replay fails a job whose fuzzing passes", (t) => {
  const project = new Project(t);
  project.addFindings();
  const run = project.spawn(`${repository}/ci/fuzz`, [process.env.STRIDEFUZZ, "out", "--replay=cases/2.case", "reshape", "--cases=50"]);
  assert.equal(run.status, 1, run.log);
  assert.equal(JSON.parse(project.read("out/reports/fuzz.json")).cases, 50);
});

test("the next night starts from what the shards found", (t) => {
  const project = new Project(t);
  const kernel = project.path("gpu/differences.toml");
  assert.equal(script(project, "nightly", "merge").status, 2);
  for (const [shard, target, status] of [["1/2", kernel, 1], ["2/2", "reshape", 0]]) {
    const run = script(project, "nightly", "plain", shard, target);
    assert.equal(run.status, status, run.log);
  }
  const merged = script(project, "nightly", "merge", kernel);
  assert.equal(merged.status, 0, merged.log);
  fs.rmSync(project.path("out/shards"), { recursive: true });

  // With no card this shard fails at once, and holds only what it was given.
  assert.equal(script(project, "nightly", "cuda", "1/2").status, 2);
  for (const folder of ["findings", "corpus/reshape", "corpus/differences"]) {
    assert.ok(fs.readdirSync(project.path("out/shards/cuda-1-of-2", folder)).length > 0, folder);
  }
});
