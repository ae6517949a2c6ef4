// A user's checkout with the example kernels in it, for the checks that ci/integrations runs.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const repository = path.resolve(__dirname, "../..");
const MARKUP = `</pre></code><img src=x onerror=alert(1)><script>alert(2)</script>"'`;

class Project {
  constructor(test, kernels = "gpu") {
    this.top = fs.mkdtempSync(path.join(os.tmpdir(), "stridefuzz-"));
    test.after(() => fs.rmSync(this.top, { recursive: true }));
    fs.mkdirSync(this.path(".git"));
    fs.cpSync(path.join(repository, "examples"), this.path(kernels), { recursive: true });
    this.kernels = kernels;
  }

  path(...parts) {
    return path.join(this.top, ...parts);
  }

  read(...parts) {
    return fs.readFileSync(this.path(...parts), "utf8");
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
    fs.writeFileSync(this.path(file), text);
  }

  // Fifty cases in `cases/` that fail on a line with markup in it, and a list that knows every other one.
  addFindings() {
    const source = `${this.kernels}/rowsum.cu`;
    this.write(source, this.read(source).replace("x[base + j];", `x[base + j]; // ${MARKUP}`));
    const head = `stridefuzz 1 kernel\nkernel("rowsum", file="../${this.kernels}/rowsum.toml")`;
    for (let n = 0; n < 50; n++) {
      const name = n ? `${n}` : `<img src=x onerror=alert(3)>\x1b[2J [a](b) {0}`;
      this.write(`cases/${name}.case`, `${head}\nR = 3\nL = ${1 + (n % 2)}\nS = ${2 ** 30 + n}\n`);
    }
    this.write("known.toml", `[[known]]\nwhen = "L == 2"\nissue = "javascript:alert(4)"\n`);
  }

  spawn(program, args, env = {}) {
    const done = spawnSync(program, args, { cwd: this.top, env: { ...process.env, ...env }, encoding: "utf8" });
    return { status: done.status, log: done.stdout + done.stderr };
  }

  stridefuzz(...args) {
    return this.spawn(process.env.STRIDEFUZZ, args);
  }
}

module.exports = { MARKUP, Project, repository };
