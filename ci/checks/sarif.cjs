// SARIF against its published schema.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const Ajv = require("ajv-draft-04");
const addFormats = require("ajv-formats");
const { Project } = require("./project.cjs");

const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));
const validate = ajv.compile(require(process.env.SARIF_SCHEMA));

const runs = {
  "fifty findings, half of them known": [1, 50, "replay", "cases", "--known=known.toml"],
  "a race": [1, 1, "fuzz", "k #%é [1]/differences.toml", "--cases=200", "--seed=1"],
  "no findings": [0, 0, "fuzz", "reshape", "--cases=100"],
  "nothing checked": [3, 0, "fuzz", "reshape", "--cases=0"],
  "an error": [2, 0, "replay", "missing [1].case"],
};

for (const [name, [status, findings, ...args]] of Object.entries(runs)) {
  test(`SARIF is valid with ${name}`, (t) => {
    const project = new Project(t, name === "a race" ? "k #%é [1]" : "gpu kernels");
    project.addFindings();
    const run = project.stridefuzz(...args, "--sarif=out.sarif");
    assert.equal(run.status, status, run.log);
    const log = JSON.parse(project.read("out.sarif"));
    assert.ok(validate(log), ajv.errorsText(validate.errors));
    assert.equal(log.runs[0].results.length, findings);
    for (const result of log.runs[0].results) {
      for (const { physicalLocation } of [...result.locations, ...result.relatedLocations]) {
        assert.ok(fs.existsSync(project.path(decodeURIComponent(physicalLocation.artifactLocation.uri))));
      }
    }
    log.runs[0].results.push({ message: {}, level: "fatal" });
    assert.ok(!validate(log), "the schema lets anything pass");
  });
}
