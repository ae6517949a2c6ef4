// The HTML page in a browser: light and dark, narrow and wide.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const { MARKUP, Project } = require("./project.cjs");

const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();

// The least ratio of brightness between any text and what lies behind it, as WCAG measures it.
function leastContrast() {
  const channels = (color) => color.match(/[\d.]+/g).map(Number);
  const linear = (c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const color = channels(getComputedStyle(element).backgroundColor);
    return color[3] === 0 ? behind(element.parentElement) : color;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeValue?.trim());
  const ratios = [...document.body.querySelectorAll("*")].filter(hasText).map((element) => {
    const ratio = light(channels(getComputedStyle(element).color)) / light(behind(element));
    return Math.max(ratio, 1 / ratio);
  });
  return Math.min(...ratios);
}

// Writes the page of a run, checks what holds for every page, and leaves it open.
async function open(t, name, status, ...args) {
  const project = new Project(t, "<b>gpu");
  project.addFindings();
  const run = project.stridefuzz(...args, "--html=page.html");
  assert.equal(run.status, status, run.log);

  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const [url, events] = [pathToFileURL(project.path("page.html")).href, []];
  page.on("request", (request) => request.url() === url || events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  page.on("dialog", (dialog) => events.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);

  for (const width of [360, 1280]) {
    await page.setViewportSize({ width, height: 900 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, "it scrolls sideways");
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      assert.ok((await page.evaluate(leastContrast)) >= 4.5, `too little contrast when ${colorScheme}`);
      if (process.env.SCREENSHOTS) {
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}-${colorScheme}.png`, fullPage: true });
      }
    }
  }
  const deadLinks = await page.$$eval("a", (links) =>
    links.map((a) => a.getAttribute("href")).filter((href) => !document.getElementById(href.slice(1))),
  );
  assert.deepEqual(deadLinks, []);
  assert.equal(await page.locator("script, img").count(), 0);
  assert.deepEqual(events, []);
  return page;
}

test("a finding leads to its line, and markup in the line is text", async (t) => {
  const page = await open(t, "fifty", 1, "replay", "cases", "--known=known.toml");
  assert.equal(await page.innerText("h1"), "25 new findings, 25 known");
  assert.equal(await page.locator(".finding").count(), 50);
  await page.click("#finding-25 summary");
  await page.click("#finding-25 >> text=<b>gpu/rowsum.cu:10");
  const line = page.locator(".source > :target");
  assert.equal((await line.locator("code").innerText()).trim(), `s += x[base + j]; // ${MARKUP}`);
  const { y } = await line.boundingBox();
  assert.ok(y >= 0 && y < 900, "the line is out of sight");
});

test("a few findings are open, with their kernel", async (t) => {
  const page = await open(t, "one", 1, "fuzz", "<b>gpu/rowsum.toml", "<b>gpu/scale.toml", "--cases=3000", "--seed=1");
  assert.ok(await page.locator("#finding-1 pre").isVisible());
  assert.equal(await page.locator(".chart").count(), 2);
});

test("a clean run of the engine shows what it did not reach", async (t) => {
  const page = await open(t, "engine", 0, "fuzz", "reduce", "index", "--cases=6000", "--seed=1");
  assert.equal(await page.innerText("h1"), "No findings");

  await page.click("#kernels summary >> text=never launched");
  await page.locator(".kernels tr", { hasText: "never launched" }).first().locator("a").click();
  assert.ok(await page.locator(".source > .unreached:target").isVisible());

  const marks = (op, state) => page.locator(`.operations tr:has(th:text-is("${op}")) .${state}`).count();
  assert.ok((await marks("sum", "tried")) > 0);
  assert.equal(await marks("matmul", "tried"), 0);
  assert.ok((await marks("matmul", "never-tried")) > 0);

  const rows = page.locator(".operations tbody tr:visible");
  const withGaps = await rows.filter({ has: page.locator(".never-tried") }).count();
  await page.check("#gaps");
  assert.equal(await rows.count(), withGaps);
});

test("a run that checked nothing says so first", async (t) => {
  const page = await open(t, "nothing", 3, "fuzz", "reshape", "--cases=0");
  assert.equal(await page.innerText("h1"), "Nothing was checked");
});
