// One map: it colours ready-made marks by their values, and pans, zooms and selects.

const RECORDED_BYTE = 254;
const MISSING_BYTE = 255;
const DATE_KINDS = ["records", "visits"];

const formatPoints = (value) => `${value < -0.005 ? "−" : value >= 0.005 ? "+" : ""}${Math.round(Math.abs(100 * value))} points`;
const formatProbability = (value) => (value < 0.005 ? "under 1%" : value < 1 && value > 0.995 ? "over 99%" : `${Math.round(100 * value)}%`);

class SiteMap {
  // `content` has the `layer`, its `season` and `bytes`, its `layout`, and the `records` on the layout of `sites`.
  // `view` keeps the zoom, the centre and each layout's selection from one map to the next.
  constructor(element, content, view) {
    Object.assign(this, { element, view }, content);
    this.svg = element.querySelector(".view");
    this.fills = [...element.querySelectorAll(".fill")];
    this.readout = element.querySelector("output");
    this.pixelSize = [this.svg.width.baseVal.value, this.svg.height.baseVal.value];
    this.fullSize = [this.svg.viewBox.baseVal.width, this.svg.viewBox.baseVal.height];
    this.overlay = createSvgElement("svg", { class: "overlay", width: this.pixelSize[0], height: this.pixelSize[1], "font-size": 10 });
    this.svg.after(this.overlay);
    this.addEventListeners();
    this.zoom = 0;
    this.zoomBy(view.zoom ?? 0, view.centre ?? this.fullSize.map((length) => length / 2));
  }

  get size() {
    return this.fullSize.map((length) => length / 2 ** this.zoom);
  }

  get level() {
    return this.layout.levels[this.layout.zooms[this.zoom]];
  }

  // The map's units in one pixel of the screen.
  get scale() {
    return this.size[0] / this.element.clientWidth;
  }

  // The selection is a square, so that it outlasts a zoom into or out of cells.
  get selectedMark() {
    return this.level.members[this.view.selections[this.layer.layout]] ?? undefined;
  }

  getSquareValue(square) {
    const byte = this.bytes[square];
    return byte === MISSING_BYTE ? NaN : byte === RECORDED_BYTE ? 1 : this.layer.offset + this.layer.step * byte;
  }

  // Each mark's value: the mean over its squares, or their latest date.
  computeMarkValues() {
    const { marks, members } = this.level;
    const [totals, counts] = [new Float64Array(marks.length), new Float64Array(marks.length)];
    const isDate = DATE_KINDS.includes(this.layer.kind);
    members.forEach((mark, square) => {
      const value = this.getSquareValue(square);
      if (mark === null || Number.isNaN(value)) return;
      totals[mark] = isDate ? Math.max(totals[mark], value) : totals[mark] + value;
      counts[mark] = isDate ? 1 : counts[mark] + 1;
    });
    return totals.map((total, mark) => total / counts[mark]);
  }

  convertToPoint(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const pixels = [event.clientX - left, event.clientY - top];
    return this.centre.map((midpoint, axis) => midpoint - this.size[axis] / 2 + pixels[axis] * this.scale);
  }

  convertToPixels(point) {
    return point.map((position, axis) => ((position - this.centre[axis]) / this.size[axis] + 0.5) * this.pixelSize[axis]);
  }

  moveTo(centre) {
    const size = this.size;
    this.centre = centre.map((position, axis) => Math.max(size[axis] / 2, Math.min(position, this.fullSize[axis] - size[axis] / 2)));
    Object.assign(this.view, { zoom: this.zoom, centre: this.centre });
    const corner = this.centre.map((midpoint, axis) => midpoint - size[axis] / 2);
    this.svg.setAttribute("viewBox", [...corner, ...size].join(" "));
    this.paintOverlay();
  }

  zoomBy(steps, centre = this.centre) {
    const zoom = Math.max(0, Math.min(this.zoom + steps, this.layout.zooms.length - 1));
    const lines = this.element.querySelector(".lines");
    lines.setAttribute("stroke-width", lines.getAttribute("stroke-width") * 2 ** (this.zoom - zoom));
    this.zoom = zoom;
    this.values = this.computeMarkValues();
    this.moveTo(centre);
    this.paint();
  }

  // Whether a point is in view, or near enough for one drag.
  isNearView([x, y], size) {
    return Math.abs(x - this.centre[0]) < 1.5 * size[0] && Math.abs(y - this.centre[1]) < 1.5 * size[1];
  }

  paint() {
    const { level, values, size, element, zoom } = this;
    const innerBreaks = this.layer.breaks.slice(1, -1);
    const paths = this.fills.map(() => "");
    level.centres.forEach((centre, mark) => {
      if (Number.isNaN(values[mark]) || !this.isNearView(centre, size)) return;
      paths[innerBreaks.findLastIndex((edge) => edge <= values[mark] + 1e-9) + 1] += level.marks[mark];
    });
    this.fills.forEach((fill, colour) => fill.setAttribute("d", paths[colour]));
    this.paintDots();
    element.querySelectorAll(".zoom").forEach((node, step) => node.setAttribute("display", step === zoom ? "inline" : "none"));
    for (const button of element.querySelectorAll("button")) {
      button.disabled = !(zoom + Number(button.dataset.step) in this.layout.zooms);
    }
    element.classList.toggle("zoomed", zoom > 0);
    this.readout.hidden = true;
  }

  // A dot for each mark with a record in the map's season, and a smaller one if it has only earlier records.
  paintDots() {
    const layout = this.layer.dots ? this.sites : this.layout;
    const { members, centres } = layout.levels[layout.zooms[this.zoom]];
    const [currentMarks, earlierMarks] = [new Set(), new Set()];
    if (this.showsDots) {
      for (const [site, season] of this.layer.dots ? this.records : []) {
        if (season <= this.season) (season === this.season ? currentMarks : earlierMarks).add(members[site]);
      }
      this.bytes.forEach((byte, square) => byte === RECORDED_BYTE && currentMarks.add(members[square]));
    }
    const [size, width] = [this.size, this.element.querySelectorAll(".zoom")[this.zoom].dataset.dot];
    for (const path of this.element.querySelectorAll("path.dots")) {
      const marks = path.classList.contains("earlier") ? earlierMarks.difference(currentMarks) : currentMarks;
      const points = [...marks].map((mark) => centres[mark]).filter((centre) => centre && this.isNearView(centre, size));
      path.setAttribute("d", points.map((centre) => `M${centre}h.1`).join(""));
      path.setAttribute("stroke-width", width * path.dataset.scale);
    }
    this.element.querySelector(".key")?.setAttribute("display", this.showsDots ? "inline" : "none");
  }

  // Draws the graticule and place names, numbers the sites that the section lists, and rings the selected mark.
  paintOverlay() {
    const toPixels = (point) => this.convertToPixels(point);
    const [{ basemap }, unitsPerPixel, mark] = [this.layout, this.size[0] / this.pixelSize[0], this.selectedMark];
    const shapes = [];
    if (basemap) {
      const placeLabels = createSvgElement("g", { stroke: "#fff", "stroke-width": 2.5, "stroke-linejoin": "round", "paint-order": "stroke" });
      placeLabels.append(...drawPlaces(basemap, toPixels, this.pixelSize));
      shapes.push(...drawGraticule(basemap, this.centre, unitsPerPixel, toPixels, this.pixelSize), placeLabels);
    }
    const siteLevel = this.layout.levels.at(-1);
    const rankButtons = [...(this.element.closest("#scores")?.querySelectorAll("[data-site]") ?? [])];
    for (const [index, button] of [...rankButtons.entries()].reverse()) {
      const centre = siteLevel.centres[siteLevel.members[button.dataset.site]];
      if (!centre) continue;
      const label = createSvgElement("g", { class: "rank", transform: `translate(${toPixels(centre)})` });
      label.append(createSvgElement("circle", { r: 8, fill: "#fff", stroke: "#000" }), createSvgElement("text", { y: 3.5, "text-anchor": "middle" }, index + 1));
      shapes.push(label);
    }
    if (mark !== undefined) {
      const [cx, cy] = toPixels(this.level.centres[mark]);
      const radius = Math.max((0.75 * this.level.side) / unitsPerPixel, 11);
      shapes.push(createSvgElement("circle", { cx, cy, r: radius, fill: "none", stroke: "#d0006f", "stroke-width": 2.5 }));
    }
    this.overlay.replaceChildren(...shapes);
    const text = mark === undefined ? "" : `${this.describeMark(mark, true)}.${this.describeLastRecord(mark)}`;
    if (this.element.nextElementSibling.textContent !== text) this.element.nextElementSibling.textContent = text;
  }

  findPosition(centre) {
    const [longitude, latitude] = createProjection(this.layout.basemap).unproject(centre);
    return [latitude, wrapLongitude(longitude)].map((degrees) => degrees.toFixed(4));
  }

  formatValue(value) {
    const { kind, step } = this.layer;
    if (Number.isNaN(value)) return DATE_KINDS.includes(kind) ? "none" : "no value";
    if (DATE_KINDS.includes(kind)) return `latest ${kind.slice(0, -1)} in ${value}`;
    if (kind.endsWith("change")) return formatPoints(value);
    if (kind === "score") return `${value.toFixed(1)} bits`;
    if (kind === "uncertainty") return `±${Math.round(100 * value)} points`;
    return `${step > 0.01 && value < 1 ? "about " : ""}${formatProbability(value)}`;
  }

  describeMark(mark, hasPosition) {
    const position = hasPosition && this.layout.basemap ? ` (${this.findPosition(this.level.centres[mark]).join(", ")})` : "";
    return `${this.level.names[mark]}${position}: ${this.formatValue(this.values[mark])}`;
  }

  describeLastRecord(mark) {
    if (!this.hasRecords || this.layer.kind === "records") return "";
    const findMark = (site) => this.level.members[this.layout.site_cells ? this.layout.site_cells[site] : site];
    const latestSeason = this.records.reduce((maxSeason, [site, season]) => (findMark(site) === mark ? Math.max(maxSeason, season) : maxSeason), -Infinity);
    return Number.isFinite(latestSeason) ? ` Latest record: ${latestSeason}.` : " No record.";
  }

  // The mark with a value whose offset from the point has the lowest finite cost, or -1.
  findMark([x, y], computeCost) {
    let [bestMark, minCost] = [-1, Infinity];
    this.level.centres.forEach((centre, mark) => {
      const cost = Number.isNaN(this.values[mark]) ? Infinity : computeCost(centre[0] - x, centre[1] - y);
      if (cost < minCost) [bestMark, minCost] = [mark, cost];
    });
    return bestMark;
  }

  findMarkAt(point) {
    const maxDistance = Math.max(0.75 * this.level.side, 5 * this.scale);
    return this.findMark(point, (dx, dy) => (Math.hypot(dx, dy) < maxDistance ? Math.hypot(dx, dy) : Infinity));
  }

  showReadout(point) {
    const mark = this.findMarkAt(point);
    this.readout.hidden = mark < 0;
    if (mark >= 0) this.readout.textContent = this.describeMark(mark);
  }

  selectMark(mark) {
    if (mark < 0) return;
    const isMember = (member, square) => member === mark && this.bytes[square] !== MISSING_BYTE;
    this.view.selections[this.layer.layout] = this.level.members.findIndex(isMember);
    const centre = this.level.centres[mark];
    const isInView = centre.every((position, axis) => Math.abs(position - this.centre[axis]) < 0.45 * this.size[axis]);
    if (isInView) this.paintOverlay();
    else this.zoomBy(0, centre);
  }

  moveSelection([right, down]) {
    const mark = this.selectedMark;
    if (mark === undefined) return this.selectMark(this.findMark(this.centre, Math.hypot));
    const computeCost = (dx, dy) => (dx * right + dy * down > 0 ? Math.hypot(dx, dy) + 2 * Math.abs(dx * down + dy * right) : Infinity);
    this.selectMark(this.findMark(this.level.centres[mark], computeCost));
  }

  showSite(site) {
    const siteLevel = this.layout.levels.at(-1);
    const mark = siteLevel.members[site];
    if (mark === null) return;
    this.zoomBy(this.layout.zooms.length, siteLevel.centres[mark]);
    this.selectMark(mark);
    this.element.focus();
  }

  toCsv() {
    const { members, names, centres } = this.layout.levels.at(-1);
    const quoteCell = (text) => `"${text.replace(/^[=+@-]/, "'$&").replaceAll('"', '""')}"`;
    const formatRow = (mark, square) => {
      const value = this.getSquareValue(square);
      if (mark === null || Number.isNaN(value)) return "";
      return `${[quoteCell(names[mark]), ...(this.layout.basemap ? this.findPosition(centres[mark]) : []), Number(value.toFixed(4))]}\n`;
    };
    return `square,${this.layout.basemap ? "latitude,longitude," : ""}value\n${members.map(formatRow).join("")}`;
  }

  addEventListeners() {
    const surface = this.element.querySelector("svg");
    let dragStart = null;
    let pressPosition = [0, 0];
    surface.addEventListener("pointerdown", (event) => {
      this.showReadout(this.convertToPoint(event));
      pressPosition = [event.clientX, event.clientY];
      if (this.zoom === 0) return;
      dragStart = { point: this.convertToPoint(event), centre: this.centre };
      surface.setPointerCapture(event.pointerId);
    });
    surface.addEventListener("pointermove", (event) => {
      const point = this.convertToPoint(event);
      if (dragStart) this.moveTo(this.centre.map((midpoint, axis) => midpoint + dragStart.point[axis] - point[axis]));
      else this.showReadout(point);
    });
    surface.addEventListener("lostpointercapture", () => {
      if (dragStart && dragStart.centre !== this.centre) this.paint();
      dragStart = null;
    });
    surface.addEventListener("click", (event) => {
      if (Math.hypot(event.clientX - pressPosition[0], event.clientY - pressPosition[1]) < 5) this.selectMark(this.findMarkAt(this.convertToPoint(event)));
    });
    surface.addEventListener("pointerleave", () => (this.readout.hidden = true));
    surface.addEventListener("dblclick", (event) => this.zoomBy(1, this.convertToPoint(event)));
    for (const button of this.element.querySelectorAll("button")) {
      button.addEventListener("click", () => this.zoomBy(Number(button.dataset.step)));
    }
    Object.assign(this.element, { tabIndex: 0, role: "group", ariaLabel: "Map. The arrow keys select a square, and plus and minus zoom." });
    this.element.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const zoomSteps = { "+": 1, "=": 1, "-": -1 }[event.key];
      if ((!step && !zoomSteps) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (step) this.moveSelection(step);
      else this.zoomBy(zoomSteps, this.level.centres[this.selectedMark]);
    });
  }
}

