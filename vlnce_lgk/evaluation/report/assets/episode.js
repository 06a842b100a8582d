// One episode, chosen by the address's `#episode=ID`, and the steps through its decisions.
const VIEWS = 12, MOST_BARS = 7;
const byId = new Map(data.episodes.map(episode => [episode.id, episode]));
const current = {episode: null, pictures: null, step: 0};

function route() {
  const only = data.episodes.length === 1 && !$("metrics");
  const episode = only ? data.episodes[0] : byId.get(new URLSearchParams(location.hash.slice(1)).get("episode"));
  if (!$("overview").hidden) list.scroll = scrollY;
  Object.assign(current, {episode, pictures: null});
  $("overview").hidden = Boolean(episode);
  $("episode").hidden = !episode;
  for (const id of ["back", "previous", "next"]) $(id).hidden = only;
  scrollTo(0, episode ? 0 : list.scroll);
  if (episode) showEpisode(episode);
}

function showEpisode(episode) {
  put("name", `Episode ${episode.id}`, outcomeBadge(episode.outcome), [episode.scene, ...episode.flags].map(tag));
  put("scores", Object.entries(data.columns).map(([column, label]) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, formatted(column, episode[column])))));
  $("instruction").lang = episode.language;
  put("instruction", pieces(episode.instruction, episode.landmarks, text => html("mark", {}, text)));
  const index = list.shown.indexOf(episode);
  for (const [id, other] of [["previous", list.shown[index - 1]], ["next", list.shown[index + 1]]]) {
    $(id).disabled = !other;
    $(id).onclick = () => { location.hash = linkTo(other); };
  }
  const quoted = word => /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  const folder = location.protocol === "file:" ? decodeURIComponent(location.pathname).replace(/\/[^/]*$/, "") : "RUN";
  put("command", `vlnce-lgk report ${quoted(folder)} --episodes ${quoted(episode.id)}`);
  $("undrawn").hidden = Boolean(episode.pictures);
  $("stepper").hidden = true;
  put("panorama");
  put("panels");
  showMaps(episode);
  if (episode.pictures) {
    document.body.append(html("script", {
      src: episode.pictures,
      onload() { this.remove(); },
      onerror() { $("undrawn").hidden = false; },
    }));
  }
}

// A pictures file calls this.
function receive(pictures) {
  if (pictures.id !== current.episode?.id) return;
  current.pictures = pictures;
  $("stepper").hidden = false;
  showStep(0);
}

function showStep(index) {
  const {episode, pictures} = current, step = pictures.steps[index];
  current.step = index;
  put("step-kind", step.verdict ? "Decision" : "Along the way");
  put("steps", pictures.steps.map((each, other) => html("button", {
    "aria-pressed": other === index, title: `after ${each.action} actions`, onclick: () => showStep(other),
  }, String(other + 1))));
  put("verdict", step.verdict || `after ${step.action} actions`);
  showPanorama(step);
  put("panels", step.stop_probability != null && choicesPanel(step),
    step.facts.length > 0 && html("div", {id: "facts", class: "card"}), gatesPanel(step));
  const [x, , z] = step.ghosts.find(ghost => ghost.chosen)?.position.map((v, axis) => v - step.pose.position[axis]) ?? [];
  showFacts(step, x === undefined ? 0 : (Math.atan2(-x, -z) - step.pose.heading) / (2 * Math.PI) * VIEWS);
  showMaps(episode, pictures, index);
}

function marker(step, label, attributes = {}, more = "") {
  const ghost = step.ghosts.find(each => each.label === label);
  const kind = !ghost ? "node" : ghost.chosen ? "chosen" : "";
  return html("span", {class: `dot ${kind}`, ...attributes}, label, more);
}

function showPanorama(step) {
  if (!step.panorama) return;
  const within = (share, edge) => 100 * Math.min(Math.max(share, edge), 1 - edge);
  const markers = step.candidates.filter(({label}) => label).map(({label, at: [across, down]}) => {
    const probability = step.ghosts.find(ghost => ghost.label === label)?.probability;
    const style = `left: ${within(across, 0.03)}%; top: ${within(down, 0.06)}%`;
    return marker(step, label, {style}, probability >= 0.01 ? ` ${percent(probability)}` : "");
  });
  const image = html("img", {
    src: step.panorama,
    alt: "The view all round",
    onclick(event) { showFacts(step, (0.5 - event.offsetX / this.width) * VIEWS); },
  });
  put("panorama", html("div", {style: "position: relative"}, image, markers), html("div", {id: "spans"}),
    html("div", {class: "bearings"}, ["behind", "left", "ahead", "right", "behind"].map(word => html("small", {}, word))));
}

function showFacts(step, turned) {
  if (!step.facts.length) return;
  const view = (Math.round(turned) % VIEWS + VIEWS) % VIEWS, left = view > VIEWS / 2 ? view - VIEWS : view;
  const turn = (by, symbol, label) => html("button", {"aria-label": label, onclick: () => showFacts(step, view + by)}, symbol);
  put("facts",
    html("h3", {class: "toolbar"}, "Matched facts", html("span", {class: "push"}), turn(1, "‹", "View to the left"),
      html("small", {}, left ? `${Math.abs(30 * left)}° ${left > 0 ? "left" : "right"}` : "ahead"), turn(-1, "›", "View to the right")),
    html("dl", {}, step.facts[view].map((fact, region) =>
      html("div", {}, html("dt", {}, data.regions[region]), html("dd", {}, fact)))),
    html("p", {}, "The best fact of each region of one view.",
      step.panorama && " The purple bar marks the view; click the panorama for another."));
  if (step.panorama) {
    put("spans", [-1, 0, 1].map(lap => html("div", {class: "span", style: `left: ${100 * (lap + 0.375 - left / VIEWS)}%`})));
  }
}

const meter = (label, share, text) => html("div", {class: "meter"}, label,
  html("div", {class: "track"}, html("div", {style: `width: ${100 * Math.min(Math.abs(share), 1)}%`})), html("span", {}, text));

function choicesPanel(step) {
  const rows = [[html("b", {}, "Stop"), step.stop_probability], ...step.ghosts.map(ghost => [marker(step, ghost.label), ghost.probability])];
  rows.sort((a, b) => b[1] - a[1]);
  return html("div", {id: "choices", class: "card"}, html("h3", {}, "Probabilities"),
    rows.slice(0, MOST_BARS).map(([label, probability]) => meter(label, probability, `${(100 * probability).toFixed(1)}%`)),
    rows.length > MOST_BARS && html("p", {}, `and ${rows.length - MOST_BARS} more`));
}

function gatesPanel(step) {
  const parts = [], {tokens} = current.pictures;
  if (step.word_gates.length) {
    const gates = step.word_gates.filter((_, token) => tokens[token][1] > tokens[token][0]);
    const low = Math.min(...gates), high = Math.max(...gates);
    const shaded = (text, token) => html("span", {
      title: step.word_gates[token].toFixed(3),
      style: `background: rgb(var(--gate) / ${0.5 * (step.word_gates[token] - low) / (high - low || 1)})`,
    }, text);
    if (gates.length) {
      parts.push(html("p", {}, `Knowledge let into each word, from ${low.toFixed(2)} (white) to ${high.toFixed(2)}`),
        html("div", {id: "words"}, pieces(current.episode.instruction, tokens, shaded)));
    }
  }
  const gated = step.candidates.filter(({label, gate}) => label && gate != null);
  if (gated.length) {
    parts.push(html("p", {}, "Knowledge let into each candidate"),
      html("div", {class: "toolbar"}, gated.map(({label, gate}) => html("span", {}, marker(step, label), ` ${gate.toFixed(2)}`))));
  }
  if (step.global_share != null) {
    parts.push(html("p", {}, "Fusion: the global branch's share"), meter(html("span", {}, "global"), step.global_share, step.global_share.toFixed(2)));
  }
  return parts.length > 0 && html("div", {id: "gates", class: "card"}, html("h3", {}, "Gates"), parts);
}

addEventListener("keydown", event => {
  const index = current.step + {ArrowLeft: -1, ArrowRight: 1}[event.key];
  if (!event.altKey && !event.metaKey && current.pictures?.steps[index]) showStep(index);
});
addEventListener("hashchange", route);
route();
