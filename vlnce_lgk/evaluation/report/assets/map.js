// An episode from above, one map for each storey. Map units are metres: x to the right, z downward.

function unpacked(numbers) {
  const points = [], sum = [0, 0, 0];
  for (let i = 0; i < numbers.length; i += 3) points.push(sum.map((_, axis) => (sum[axis] += numbers[i + axis]) / 100));
  return points;
}

const through = points => points.map(([x, , z], index) => `${index ? "L" : "M"}${x} ${z}`).join("");

function storeyMap(episode, storey, pictures, stepIndex) {
  const site = data.sites[episode.scene], step = pictures?.steps[stepIndex], plan = pictures?.plans[storey];
  const [left, top, right, bottom] = episode.bounds, width = right - left, height = bottom - top;
  const unit = Math.max(width, height) / 44;
  const here = ([, y]) => site.levels.every(level => Math.abs(y - site.levels[storey]) <= Math.abs(y - level));
  const place = ([x, , z], attributes, ...children) =>
    svg("g", {...attributes, transform: `translate(${x} ${z}) scale(${unit / 10})`, "font-size": 12}, children);
  const dot = (point, kind, label, ...more) =>
    here(point) && place(point, {class: kind}, svg("circle", {r: 10}), svg("text", {}, label), ...more);
  const sign = (point, kind, symbol, size) =>
    point && here(point) && place(point, {}, svg("text", {class: `outlined ${kind}`, "font-size": size}, symbol));
  // What lies on other storeys is left out, so that a path ends on the stairs.
  const line = (points, kind) => svg("path", {
    class: kind,
    d: points.slice(1).map((point, i) => [points[i], point]).filter(ends => ends.some(here)).map(through).join(""),
  });

  const path = unpacked(episode.path), reference = unpacked(episode.reference);
  const box = {x: left, y: top, width, height};
  const layers = [svg("rect", {...box, class: "paper"})];
  if (plan) layers.push(svg("image", {...box, href: plan, preserveAspectRatio: "none"}));
  if (!plan || site.graph) {
    layers.push(svg("path", {class: site.graph ? "graph" : "floor", d: site.lines[storey].map(unpacked).map(through).join("")}));
  }
  layers.push(line(reference, "reference"));
  if (step) layers.push(line(path, "walked faint"));
  layers.push(line(step?.walked ?? path, "walked"));
  layers.push(sign(path[0], "", "▲", 22), sign(path.at(-1), "", "■", 16));
  if (step) {
    const {position, heading} = step.pose, nodes = pictures.steps.slice(0, stepIndex + 1);
    const inSight = new Set(step.candidates.map(candidate => candidate.label));
    const cone = svg("path", {class: "facing", d: "M0 0L-26 -26A37 37 0 0 1 26 -26Z", transform: `rotate(${-heading * 180 / Math.PI})`});
    layers.push(
      nodes.flatMap(node => node.neighbours.map(other => line([node.pose.position, nodes[other].pose.position], "edge"))),
      step.ghosts.filter(ghost => inSight.has(ghost.label)).map(ghost => line([position, ghost.position], "sight")),
      here(position) && place(position, {}, cone),
      nodes.map((node, index) => dot(node.pose.position, "node", String(index + 1))),
      step.ghosts.toReversed().map(ghost => dot(ghost.position, ghost.chosen ? "ghost chosen" : "ghost", ghost.label,
        ghost.probability >= 0.05 && svg("text", {y: -19, class: "outlined"}, percent(ghost.probability)))),
    );
  }
  const metres = width > 25 ? 5 : 2, x = left + unit, z = bottom - unit;
  layers.push(
    sign(reference.at(-1), "goal", "★", 28),
    svg("path", {class: "scale", d: `M${x} ${z}h${metres}`}),
    place([x + metres / 2, 0, z - unit], {}, svg("text", {class: "outlined"}, `${metres} m`)),
  );
  // The inner element clips to the bounds, which the outer one would not where it is wider.
  const frame = {viewBox: `${left} ${top} ${width} ${height}`};
  return html("div", {},
    html("h3", {}, site.levels.length > 1 ? `Storey ${storey + 1}` : "Map"),
    svg("svg", {...frame, role: "img", "aria-label": "The paths from above"}, svg("svg", {...box, ...frame}, layers)));
}

function showMaps(episode, pictures, stepIndex) {
  $("maps").style.setProperty("--storeys", episode.storeys.length);
  put("maps", episode.storeys.map(storey => storeyMap(episode, storey, pictures, stepIndex)));
  for (const item of $("legend").querySelectorAll(".scored")) item.hidden = !episode.reference.length;
  for (const item of $("legend").querySelectorAll(".mapped")) item.hidden = !pictures?.steps[0].verdict;
}
