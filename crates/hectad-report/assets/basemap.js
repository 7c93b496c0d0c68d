// The graticule and the place names of a map's current view.

const RADIANS = Math.PI / 180;
const MAX_PLACE_COUNT = 9;

function createSvgElement(tag, attributes, text = "") {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Lambert's azimuthal equal-area projection, between degrees and the map's units.
function createProjection({ centre, origin, radius }) {
  const [sinCentre, cosCentre] = [Math.sin(centre[1] * RADIANS), Math.cos(centre[1] * RADIANS)];
  return {
    project([longitude, latitude]) {
      const [offset, sin, cos] = [(longitude - centre[0]) * RADIANS, Math.sin(latitude * RADIANS), Math.cos(latitude * RADIANS)];
      const scale = radius * Math.sqrt(2 / Math.max(1 + sinCentre * sin + cosCentre * cos * Math.cos(offset), 1e-12));
      return [origin[0] + scale * cos * Math.sin(offset), origin[1] + scale * (sinCentre * cos * Math.cos(offset) - cosCentre * sin)];
    },
    unproject(point) {
      const [x, y] = [(point[0] - origin[0]) / radius, (origin[1] - point[1]) / radius];
      const distance = Math.hypot(x, y) || 1e-12;
      const angle = 2 * Math.asin(Math.min(distance / 2, 1));
      const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
      const offset = Math.atan2(x * sin, distance * cosCentre * cos - y * sinCentre * sin);
      return [centre[0] + offset / RADIANS, Math.asin(cos * sinCentre + (y * sin * cosCentre) / distance) / RADIANS];
    },
  };
}

const wrapLongitude = (longitude) => ((longitude + 540) % 360) - 180;

function formatDegrees(degrees, hemispheres) {
  const roundedDegrees = Number(degrees.toFixed(5));
  return `${Math.abs(roundedDegrees)}°${roundedDegrees % 180 === 0 ? "" : hemispheres[Number(roundedDegrees < 0)]}`;
}

// `toPixels` converts the map's units, and `size` is the view's, in pixels.
function drawGraticule(basemap, centrePoint, unitsPerPixel, toPixels, size) {
  const projection = createProjection(basemap);
  const centre = projection.unproject(centrePoint);
  const latitudeSpan = (Math.max(...size) * unitsPerPixel) / basemap.radius / RADIANS;
  const spans = [Math.min(latitudeSpan / Math.cos(centre[1] * RADIANS), 180), latitudeSpan];
  const getLimits = (axis) => [-1, 1].map((sign) => centre[axis] + sign * spans[axis]).map((limit) => (axis ? Math.max(-89, Math.min(limit, 89)) : limit));
  const labels = [];
  let path = "";
  for (const axis of [0, 1]) {
    const magnitude = 10 ** Math.floor(Math.log10(spans[axis] / 6));
    const step = Math.min([1, 2, 5, 10].find((factor) => factor * magnitude >= spans[axis] / 6) * magnitude, 30);
    const [[min, max], [from, to]] = [getLimits(axis), getLimits(1 - axis)];
    for (let multiple = Math.ceil(min / step); multiple * step <= max; multiple++) {
      const locate = (_, part) => toPixels(projection.project([0, 0].fill(from + ((to - from) * part) / 40).with(axis, multiple * step)));
      const line = Array.from({ length: 41 }, locate);
      path += `M${line.map((point) => point.map((pixels) => pixels.toFixed(1))).join(" ")}`;
      const index = line.findIndex((point, index) => index > 0 && point[1 - axis] < 0 !== line[index - 1][1 - axis] < 0);
      if (index < 0) continue;
      const [a, b] = [line[index - 1], line[index]];
      const position = a[axis] + ((b[axis] - a[axis]) * a[1 - axis]) / (a[1 - axis] - b[1 - axis]);
      if (position < 30 || position > size[axis] - 40) continue;
      const name = axis ? formatDegrees(multiple * step, "NS") : formatDegrees(wrapLongitude(multiple * step), "EW");
      const placement = axis ? { x: 4, y: position + 4 } : { x: position, y: 12, "text-anchor": "middle" };
      labels.push(createSvgElement("text", { ...placement, class: "degrees", fill: "#56626d" }, name));
    }
  }
  return [createSvgElement("path", { d: path, fill: "none", stroke: "#1d2730", "stroke-opacity": 0.15, "stroke-width": 0.6 }), ...labels];
}

// The largest towns in view whose names keep clear of each other and of the edges.
function drawPlaces(basemap, toPixels, size) {
  const labelBoxes = [];
  for (const [name, point] of basemap.places) {
    const [x, y] = toPixels(point);
    // A name points away from the middle, where the data are, if it has room.
    const width = 6 * name.length + 10;
    const isLeft = x < size[0] / 3 ? x > width + 30 : x > size[0] - width;
    const middle = isLeft ? x - width / 2 : x + width / 2;
    const isInView = x > 30 && x < size[0] - (y < 120 ? 110 : 10) && y > 26 && y < size[1] - 10;
    const isClear = labelBoxes.every((other) => Math.abs(other.middle - middle) > 85 || Math.abs(other.y - y) > 34);
    if (isInView && isClear && labelBoxes.length < MAX_PLACE_COUNT) labelBoxes.push({ name, x, y, middle, isLeft });
  }
  return labelBoxes.flatMap(({ name, x, y, isLeft }) => [
    createSvgElement("rect", { x: x - 2, y: y - 2, width: 4, height: 4, "stroke-width": 1.5 }),
    createSvgElement("text", { x: isLeft ? x - 5 : x + 5, y: y - 3, class: "place", "text-anchor": isLeft ? "end" : "start" }, name),
  ]);
}

