// Sorts and searches the species table, and shows the species chosen.

const getElement = (id) => document.getElementById(id);
const table = getElement("table");
const speciesSelect = getElement("chosen");
const getRows = () => [...table.tBodies[0].rows];
const HASH_PREFIX = "#species-";
const getSlug = (row) => row.querySelector("a").hash.slice(HASH_PREFIX.length);
const listVisibleSlugs = () => getRows().filter((row) => !row.hidden).map(getSlug);

function sortBy(heading) {
  const isText = heading.classList.contains("text");
  const previousOrder = heading.getAttribute("aria-sort");
  const isAscending = previousOrder ? previousOrder === "descending" : isText;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
  const getSortKey = (row) => {
    const cell = row.cells[heading.cellIndex];
    return isText ? cell.textContent : cell.dataset.value;
  };
  const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const sortedRows = getRows().filter(getSortKey).sort((a, b) => (isAscending ? 1 : -1) * compare(getSortKey(a), getSortKey(b)));
  // Rows with no value stay last either way.
  table.tBodies[0].append(...sortedRows, ...getRows().filter((row) => !getSortKey(row)));
  table.parentNode.scrollTop = 0;
}

function filterRows() {
  const normaliseText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = normaliseText(getElement("search").value).split(/\s+/);
  for (const row of getRows()) row.hidden = !words.every((word) => normaliseText(row.cells[0].textContent).includes(word));
  const [visibleCount, totalCount] = [listVisibleSlugs().length, getRows().length];
  getElement("matches").textContent = visibleCount === totalCount ? "Choose a species to see its results." : `${visibleCount} of ${totalCount} species`;
}

let latestRequest = 0;

async function showPanels(slugs) {
  const request = ++latestRequest;
  const panels = document.createElement("div");
  panels.innerHTML = (await Promise.all(slugs.map((slug) => decompressPayload(`panel-${slug}`)))).join("");
  await drawMaps(panels);
  if (request !== latestRequest) return;
  getElement("panels").replaceChildren(...panels.children);
  if (slugs.length === 1) speciesSelect.value = slugs[0];
  for (const row of getRows()) row.classList.toggle("chosen", slugs.length === 1 && getSlug(row) === slugs[0]);
}

// The address names the species, so that a link to one can be shared.
function selectSpecies(slug) {
  location.replace(HASH_PREFIX + slug);
}

async function showSpeciesFromHash() {
  const slug = location.hash.slice(HASH_PREFIX.length);
  if (!location.hash.startsWith(HASH_PREFIX)) return false;
  const isKnown = getElement(`panel-${slug}`) !== null;
  getElement("unknown-species").hidden = isKnown;
  getElement("unknown-species").textContent = `This report has no species “${slug}”. Choose one from the table.`;
  await showPanels(isKnown ? [slug] : []);
  if (!isKnown) {
    getElement("unknown-species").scrollIntoView({ block: "center" });
    return true;
  }
  (getElement("picker").hidden ? getElement("panels") : getElement("picker")).scrollIntoView();
  // The picker keeps the focus, so that its buttons can be pressed again.
  if (!getElement("picker").contains(document.activeElement)) document.querySelector(".panel h3")?.focus({ preventScroll: true });
  return true;
}

function stepSelection(offset) {
  const slugs = listVisibleSlugs();
  if (slugs.length) selectSpecies(slugs.at((slugs.indexOf(speciesSelect.value) + offset) % slugs.length));
}

for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(heading));
table.tBodies[0].addEventListener("click", (event) => {
  if (!event.target.closest("a")) event.target.closest("tr")?.querySelector("a").click();
});
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) showSpeciesFromHash();
});
getElement("search").addEventListener("input", filterRows);
getElement("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") getRows().find((row) => !row.hidden)?.querySelector("a").click();
});
// The top bar scrolls without changing the address, which names the species.
document.querySelector("nav").addEventListener("click", (event) => {
  if (!event.target.hash) return;
  event.preventDefault();
  const section = document.querySelector(event.target.hash);
  section.tabIndex = -1;
  section.scrollIntoView();
  section.focus({ preventScroll: true });
});
speciesSelect.addEventListener("change", () => selectSpecies(speciesSelect.value));
getElement("previous").addEventListener("click", () => stepSelection(-1));
getElement("next").addEventListener("click", () => stepSelection(1));
getElement("show-all").addEventListener("click", () => showPanels(listVisibleSlugs()));
addEventListener("hashchange", showSpeciesFromHash);

filterRows();
if (!(await showSpeciesFromHash()) && speciesSelect.value) await showPanels([speciesSelect.value]);
