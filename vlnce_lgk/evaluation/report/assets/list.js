// The kinds of ending, and the list of episodes. Only one page of it is ever in the document.
const PAGE_ROWS = 50;
const list = {shown: data.episodes, outcome: null, column: null, direction: 1, page: 0};
const collator = new Intl.Collator("en", {numeric: true});
const linkTo = episode => `#episode=${encodeURIComponent(episode.id)}`;

function showKinds() {
  const counts = {};
  for (const {outcome} of data.episodes) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const kinds = Object.keys(data.outcomes).filter(kind => counts[kind]);
  put("shares", kinds.map(kind => html("div", {"data-outcome": kind, style: `flex: ${counts[kind]}`, title: kind})));
  put("kinds", kinds.map(kind => html("button", {
    "data-outcome": kind,
    "aria-pressed": kind === list.outcome,
    onclick() { list.outcome = kind === list.outcome ? null : kind; showKinds(); select(); },
  },
    html("b", {}, outcomeBadge(kind)),
    `${counts[kind].toLocaleString("en")} (${(100 * counts[kind] / data.episodes.length).toFixed(1)}%)`,
    html("small", {}, data.outcomes[kind]),
  )));
}

function select() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const scene = $("scene").value, language = $("language").value, drawn = $("drawn").checked;
  const text = episode => episode.text ??= [episode.id, episode.instruction, ...episode.flags].join(" ").toLowerCase();
  list.shown = data.episodes.filter(episode =>
    (!list.outcome || episode.outcome === list.outcome) && (!scene || episode.scene === scene) &&
    (!language || episode.language === language) && (!drawn || episode.pictures) &&
    words.every(word => text(episode).includes(word)));
  const {column, direction} = list;
  if (column in data.columns) {
    list.shown.sort((a, b) => (a[column] == null) - (b[column] == null) || direction * (a[column] - b[column]));
  } else if (column) {
    list.shown.sort((a, b) => direction * collator.compare(a[column], b[column]));
  } else {
    list.shown.sort((a, b) => !a.pictures - !b.pictures);
  }
  showRows(0);
}

function showRows(page) {
  list.page = page;
  const first = page * PAGE_ROWS, rows = list.shown.slice(first, first + PAGE_ROWS), total = list.shown.length;
  const columns = {id: "Episode", scene: "Scene", outcome: "Outcome", instruction: "Instruction", ...data.columns};
  $("list").tHead.replaceChildren(html("tr", {}, Object.entries(columns).map(([column, label]) => html("th", {
    class: column in data.columns ? "number" : null,
    "aria-sort": column === list.column ? (list.direction > 0 ? "ascending" : "descending") : null,
  }, html("button", {
    onclick() { list.direction = column === list.column ? -list.direction : 1; list.column = column; select(); },
  }, label)))));
  $("list").tBodies[0].replaceChildren(...rows.map(episode => html("tr", {onclick() { location.hash = linkTo(episode); }},
    html("td", {}, html("a", {href: linkTo(episode)}, episode.id), episode.pictures && tag("pictures")),
    html("td", {}, episode.scene),
    html("td", {}, outcomeBadge(episode.outcome)),
    html("td", {class: "words", lang: episode.language}, episode.instruction.slice(0, 300)),
    Object.keys(data.columns).map(column => html("td", {class: "number"}, formatted(column, episode[column]))),
  )));
  put("count", `${total.toLocaleString("en")} of ${data.episodes.length.toLocaleString("en")}`);
  put("range", total ? `${first + 1}–${first + rows.length}` : "none");
  $("earlier").disabled = !page;
  $("later").disabled = first + PAGE_ROWS >= total;
}

for (const key of ["scene", "language"]) {
  const values = [...new Set(data.episodes.map(episode => episode[key]))].sort(collator.compare);
  fill($(key), {}, values.map(value => html("option", {value}, value)));
  $(key).hidden = values.length < 2;
}
for (const id of ["search", "scene", "language", "drawn"]) $(id).oninput = select;
$("earlier").onclick = () => showRows(list.page - 1);
$("later").onclick = () => showRows(list.page + 1);
showKinds();
select();
