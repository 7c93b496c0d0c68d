// The report page as a reader uses it. `./run` makes the pages and calls this.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "./chromium.mjs";

const MARKUP = '</script><img src=x onerror=alert(1)> & "Ödla"';
const COAST = "coast/report.html";
const EXAMPLE = "example/report.html";
const SCHEME = "scheme.html";
const SENSITIVE = "sensitive/report.html";
const UNPLACED = "unplaced/report.html";

const browser = await launch();
after(() => browser.close());

// Every test also fails on a console message, an error, a dialog or a request.
function testPage(name, file, body, { width = 1200, hash = "" } = {}) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width, height: 900 }, offline: true, acceptDownloads: true });
    const url = pathToFileURL(`${process.env.HECTAD_PAGES}/${file}`).href;
    const unexpectedEvents = [];
    page.on("console", (message) => unexpectedEvents.push(message.text()));
    page.on("pageerror", (error) => unexpectedEvents.push(error.message));
    page.on("dialog", (dialog) => (unexpectedEvents.push("a dialog opened"), dialog.dismiss()));
    page.on("request", (request) => request.url().startsWith(url) || /^(data|blob):/.test(request.url()) || unexpectedEvents.push(request.url()));
    try {
      await page.goto(url + hash);
      await page.locator(".panel, #unknown-species:visible").waitFor();
      await body(page);
    } finally {
      await page.close();
      assert.deepEqual(unexpectedEvents, []);
    }
  });
}

const listVisibleNames = (page) => page.locator("#table tbody tr:visible th").allTextContents();
const locateHeading = (page, name) => page.locator("#table thead th", { hasText: name });
const waitForPanel = (page, name) => page.locator(".panel").getByRole("heading", { name, exact: true }).waitFor();
const readMapPaths = (map) => map.locator(".fill").evaluateAll((fills) => fills.map((fill) => fill.getAttribute("d")).join("|"));

testPage("the page agrees with species.csv, and sorts by it", EXAMPLE, async (page) => {
  const lines = readFileSync(`${process.env.HECTAD_PAGES}/example/species.csv`, "utf8").trim().split(/\r?\n/);
  const [header, ...rows] = lines.map((line) => line.split(","));
  const getOccupancy = (row) => row[header.indexOf("occupancy")];
  const rankedRows = rows.filter(getOccupancy).sort((a, b) => getOccupancy(b) - getOccupancy(a));
  assert.ok(rankedRows.length > 5);
  await locateHeading(page, "Occupancy").click();
  assert.deepEqual((await listVisibleNames(page)).slice(0, rankedRows.length), rankedRows.map(([name]) => name));
  const shownText = await page.locator("#table tbody .figure").first().textContent();
  assert.equal(shownText, `${Math.round(100 * getOccupancy(rankedRows[0]))}%`);
  assert.match(await page.locator("header").textContent(), /simulated/);
});

testPage("sorting turns round, and keeps species with no value last", SCHEME, async (page) => {
  const readRecordCounts = async () => (await page.locator("#table tbody td:first-of-type").allTextContents()).map((text) => Number(text.replace(",", "")));
  const ascendingCounts = (await readRecordCounts()).sort((a, b) => a - b);
  await locateHeading(page, "Records").click();
  assert.deepEqual(await readRecordCounts(), ascendingCounts.toReversed());
  await locateHeading(page, "Records").click();
  assert.deepEqual(await readRecordCounts(), ascendingCounts);
  for (const direction of ["descending", "ascending"]) {
    await locateHeading(page, "Occupancy").click();
    assert.equal(await locateHeading(page, "Occupancy").getAttribute("aria-sort"), direction);
    assert.deepEqual((await listVisibleNames(page)).slice(-4).sort(), ["Species 11", "Species 2", "Species 5", "Species 8"]);
  }
});

testPage("search ignores case and accents, and stepping stays within it", SCHEME, async (page) => {
  await page.fill("#search", "ODLA");
  assert.deepEqual(await listVisibleNames(page), [MARKUP]);
  await page.fill("#search", "nothing");
  assert.equal(await page.locator("#matches").textContent(), "0 of 12 species");
  await page.fill("#search", "1 species");
  assert.deepEqual(await listVisibleNames(page), ["Species 1", "Species 10", "Species 11"]);
  await page.selectOption("#chosen", "species-1");
  await waitForPanel(page, "Species 1");
  await page.click("#next");
  await waitForPanel(page, "Species 10");
  await page.click("#show-all");
  await waitForPanel(page, "Species 11");
  assert.equal(await page.locator(".panel").count(), 3);
});

testPage("choosing a species shows its own figures", EXAMPLE, async (page) => {
  const maps = new Set();
  for (const name of (await listVisibleNames(page)).slice(1, 4)) {
    await page.locator("#table").getByRole("link", { name }).click();
    await waitForPanel(page, name);
    for (const figure of ["Trend in occupancy", "The models side by side", "Detection through the season"]) {
      assert.ok(await page.locator(".panel").getByRole("img", { name: figure }).isVisible(), figure);
    }
    maps.add(await readMapPaths(page.locator(".panel .map")));
  }
  assert.equal(maps.size, 3);
});

testPage("a link opens its species", SCHEME, async (page) => {
  await waitForPanel(page, "Species 5");
  assert.match(await page.locator(".panel").textContent(), /No estimate\. Too few records/);
}, { hash: "#species-species-5" });

testPage("a map zooms from cells to sites and pans, and markup in names stays text", SCHEME, async (page) => {
  await page.locator("#table tbody a").first().click();
  await waitForPanel(page, MARKUP);
  const map = page.locator(".panel .map");
  const readZoomNote = () => map.locator('.zoom[display="inline"]').textContent();
  assert.match(await readZoomNote(), /100 km.*each 10 km cell/);
  const zoomInButton = map.getByRole("button", { name: "Zoom in" });
  while (await zoomInButton.isEnabled()) await zoomInButton.click();
  assert.match(await readZoomNote(), /^5 kmNorth/);

  const originalPaths = await readMapPaths(map);
  const { x, y } = await map.boundingBox();
  await page.mouse.move(x + 100, y + 200);
  await page.mouse.down();
  await page.mouse.move(x + 300, y + 300);
  await page.mouse.up();
  assert.notEqual(await readMapPaths(map), originalPaths);

  const readout = map.locator("output");
  for (let step = 0; step < 40 && !(await readout.isVisible()); step++) await page.mouse.move(x + 50 + 9 * step, y + 250);
  assert.ok((await readout.textContent()).startsWith(`${MARKUP} 1 km`));
  assert.equal(await page.locator("img").count(), 0);
});

for (const file of [COAST, EXAMPLE, SCHEME, SENSITIVE, UNPLACED]) {
  testPage(`${file} fits a phone`, file, async (page) => {
    const hasOverflow = (element) => element.scrollWidth > element.clientWidth;
    assert.equal(await page.locator("html").evaluate(hasOverflow), false);
    assert.equal(await page.locator("#species .scroll").evaluate(hasOverflow), false);
  }, { width: 360 });
}

testPage("print has the whole table and no controls", EXAMPLE, async (page) => {
  await page.emulateMedia({ media: "print" });
  assert.equal(await page.locator("#species .scroll").evaluate((box) => getComputedStyle(box).maxHeight), "none");
  assert.equal(await page.locator("nav:visible, input:visible, select:visible, .zooming:visible").count(), 0);
});

testPage("what rose and fell is on a phone's first screen", EXAMPLE, async (page) => {
  const { y, height } = await page.locator("#findings ul").first().boundingBox();
  assert.match(await page.locator("#findings ul").first().textContent(), /Clearest/);
  assert.ok(y + height < 740, `${y + height}`);
}, { width: 360 });

testPage("Enter opens the first match and focuses it, and the top bar keeps its address", EXAMPLE, async (page) => {
  await page.fill("#search", "borealis");
  await page.keyboard.press("Enter");
  await page.locator(".panel h3:focus", { hasText: "Fictula borealis" }).waitFor();
  await page.locator("nav").getByText("Methods").click();
  assert.ok(page.url().endsWith("#species-fictula-borealis"));
  assert.ok((await page.locator("#methods").boundingBox()).y < 900);
});

testPage("a mistyped address says so and shows no species", EXAMPLE, async (page) => {
  assert.match(await page.locator("#unknown-species").textContent(), /no species “fictula-boreal”/);
  assert.equal(await page.locator(".panel").count(), 0);
}, { hash: "#species-fictula-boreal" });

testPage("sorting returns the table to its top", SCHEME, async (page) => {
  const scroller = page.locator("#species .scroll");
  assert.ok(await scroller.evaluate((box) => ((box.style.maxHeight = "150px"), (box.scrollTop = 100), box.scrollTop)));
  await locateHeading(page, "Records").click();
  assert.equal(await scroller.evaluate((box) => box.scrollTop), 0);
});

testPage("a map has seasons, change and records, and keeps its view and selection", EXAMPLE, async (page) => {
  const [map, selection] = [page.locator(".panel .map"), page.locator(".panel .selection")];
  const waitForTitle = (title) => page.locator(".panel figure h4", { hasText: title }).waitFor({ state: "attached" });
  await map.getByRole("button", { name: "Zoom in" }).click();
  await map.press("ArrowRight");
  const firstSquare = await selection.textContent();
  await map.press("ArrowRight");
  const [square] = (await selection.textContent()).split(":");
  assert.match(firstSquare, /^1km_\w+: .*\d%\. (Latest record: 20|No record)/);
  assert.ok(!firstSquare.startsWith(square));
  const viewBox = await map.locator(".view").getAttribute("viewBox");
  const paths = new Set([await readMapPaths(map)]);
  const countDots = async (selector) => (await map.locator(selector).last().getAttribute("d")).split("M").length - 1;
  assert.ok((await countDots(".dots")) > 0 && (await countDots(".dots.earlier")) > 0);
  await page.getByRole("slider").press("Home");
  await waitForTitle("Occupancy across the area in 2015");
  paths.add(await readMapPaths(map));
  assert.ok((await countDots(".dots")) > 0 && (await countDots(".dots.earlier")) === 0);
  const titles = { uncertainty: "Uncertainty of", probability: "likely to be", records: "has been recorded", "area-change": "Change from 2015 to 2024" };
  for (const [kind, title] of Object.entries(titles)) {
    await page.selectOption(".panel .layers", kind);
    await waitForTitle(title);
    paths.add(await readMapPaths(map));
  }
  assert.equal(paths.size, 6);
  await page.selectOption("#chosen", "exempla-verna");
  await waitForPanel(page, "Exempla verna");
  assert.equal(await map.locator(".view").getAttribute("viewBox"), viewBox);
  assert.match(await selection.textContent(), new RegExp(`^${square}: .?\\d+ points`));
}, { hash: "#species-fictula-borealis" });

testPage("a zoomed map keeps its coast, graticule and towns, and a square has the layer's value and position", COAST, async (page) => {
  const map = page.locator(".panel .map");
  await map.press("ArrowRight");
  await map.press("+");
  assert.ok((await map.locator(".land").getAttribute("d")).length > 200);
  assert.ok((await map.locator(".degrees").count()) >= 4);
  assert.deepEqual(await map.locator(".place").allTextContents(), ["Kalmar"]);
  const [, square, latitude, longitude, percent] = (await page.locator(".panel .selection").textContent()).match(/^(\w+) \((.+), (.+)\): (\d+)%/);
  const layer = new DatabaseSync(`${process.env.HECTAD_PAGES}/coast/area.gpkg`, { readOnly: true });
  const row = layer.prepare("SELECT * FROM area WHERE square = ?").get(square);
  assert.ok(Math.abs(row.latitude - latitude) < 0.001 && Math.abs(row.longitude - longitude) < 0.001);
  assert.ok(Math.abs(100 * row.fictula_riparia_occupancy_2024 - percent) < 1);
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator(".panel figure:has(.map)").getByRole("button", { name: "CSV" }).click()]);
  assert.equal(readFileSync(await download.path(), "utf8").trim().split("\n").length - 1, layer.prepare("SELECT count(*) AS count FROM area").get().count);
  assert.match(await page.locator("#representativeness").textContent(), /the land within/);
});

testPage("a least-known site is numbered, and its row leads to it", EXAMPLE, async (page) => {
  await page.locator("#scores .rank").nth(9).waitFor();
  const row = page.locator("#scores [data-site]").nth(2);
  await row.click();
  assert.ok((await page.locator("#scores .selection").textContent()).startsWith(await row.textContent()));
});

testPage("a figure saves with its species' name, and with its numbers", EXAMPLE, async (page) => {
  const figure = page.locator(".panel figure", { hasText: "Trend in occupancy" });
  const save = async (format) => {
    const [download] = await Promise.all([page.waitForEvent("download"), figure.getByRole("button", { name: format }).click()]);
    assert.match(download.suggestedFilename(), /^fictula-borealis-trend/);
    return readFileSync(await download.path());
  };
  assert.match(`${await save("SVG")}`, /^<svg[^>]*xmlns.*>Fictula borealis</s);
  assert.equal(`${(await save("PNG")).subarray(1, 4)}`, "PNG");
  const [, estimate] = `${await save("CSV")}`.split("\n")[1].split(",");
  assert.ok((await figure.locator(".tooltip title").first().textContent()).startsWith(`2015: ${Math.round(100 * estimate)}%`));
}, { hash: "#species-fictula-borealis" });

testPage("a sensitive species has only its coarse map, and an unfitted one its records", SENSITIVE, async (page) => {
  const listLayers = () => page.locator(".panel .layers option").evaluateAll((options) => options.map((option) => option.value));
  assert.deepEqual(await listLayers(), ["coarse-probability"]);
  assert.equal(await page.locator(".panel [data-records]").getAttribute("data-records"), "[]");
  assert.doesNotMatch(await page.locator(".panel").textContent(), /km²|study area/);
  await page.selectOption("#chosen", "simulata-rarissima");
  await waitForPanel(page, "Simulata rarissima");
  assert.deepEqual(await listLayers(), ["records"]);
  await page.selectOption("#chosen", "exempla-verna");
  await waitForPanel(page, "Exempla verna");
  assert.deepEqual(await listLayers(), ["area", "uncertainty", "probability", "records"]);
  assert.equal(await page.getByRole("slider").count(), 0);
  assert.ok(await page.locator(".panel").getByRole("img", { name: /region/i }).isVisible());
}, { hash: "#species-simulata-palustris" });

testPage("one unnamed species without positions has no indicator and no map", UNPLACED, async (page) => {
  assert.doesNotMatch(await page.locator("body").innerText(), /unnamed|indicator/i);
  assert.equal(await page.locator(".map").count(), 0);
});
