const table = document.getElementById("results");
const body = table.tBodies[0];
const rows = [...body.rows];
const words = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function filter() {
  const wanted = document.getElementById("filter").value.toLowerCase().split(/\s+/);
  rows.forEach((row, at) => (row.hidden = !wanted.every((word) => words[at].includes(word))));
  document.getElementById("count").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
}

// Rows with nothing in the column stay at the bottom, in either direction.
function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, empty: !cell.textContent, key: "key" in cell.dataset ? Number(cell.dataset.key) : cell.textContent };
  });
  keyed.sort((a, b) => a.empty - b.empty || sign * ((a.key > b.key) - (a.key < b.key)));
  body.replaceChildren();
  for (const { row } of keyed) body.appendChild(row);
}

function histogram(parent, row) {
  const { quiet, busy, labels, median } = JSON.parse(row.dataset.samples);
  const totals = quiet.map((count, at) => count + busy[at]);
  const figure = add(parent, "figure");
  add(figure, "figcaption", { textContent: `${row.dataset.runtime}: ${totals.reduce((a, b) => a + b)} samples` });
  const bars = add(figure, "div", { className: "bars" });
  const percent = 100 / Math.max(...totals);
  quiet.forEach((count, at) => {
    const bar = add(bars, "div", { title: `${count} quiet, ${busy[at]} busy` });
    add(bar, "i").style.height = `${count * percent}%`;
    add(bar, "b").style.height = `${busy[at] * percent}%`;
  });
  add(bars, "hr").style.left = `${median * 100}%`;
  const ends = add(figure, "div", { className: "ends" });
  for (const label of labels) add(ends, "span", { textContent: label });
}

function choose(chosen) {
  const section = document.getElementById("distribution");
  section.hidden = false;
  section.querySelector("span").textContent = chosen.dataset.name;
  section.lastElementChild.replaceChildren();
  for (const row of rows) {
    const same = row.classList.toggle("chosen", row.dataset.case === chosen.dataset.case);
    if (same && row.dataset.samples) histogram(section.lastElementChild, row);
  }
  return section;
}

function open(event) {
  const row = event.target.closest("tr");
  if (row) choose(row).scrollIntoView({ block: "nearest" });
}

document.getElementById("filter").addEventListener("input", filter);
document.getElementById("details").addEventListener("change", (event) => table.classList.toggle("detailed", event.target.checked));
table.tHead.addEventListener("click", (event) => sort(event.target.closest("th")));
body.addEventListener("click", open);
body.addEventListener("keydown", (event) => event.key === "Enter" && open(event));
filter();
if (rows.length) choose(rows.find((row) => row.dataset.samples) ?? rows[0]);
