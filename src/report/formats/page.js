const list = document.getElementById("functions");
const rows = [...list.children];
const filters = document.getElementById("filters");
const columns = [...document.querySelectorAll("#columns button")];

function filter() {
  const words = filters.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const statuses = [...filters.querySelectorAll(":checked")].map((box) => box.value);
  for (const row of rows) {
    const { id, location, status } = row.dataset;
    const text = `${id} ${location}`.toLowerCase();
    row.hidden = !statuses.includes(status) || !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  filters.querySelector("output").value = `${shown} of ${rows.length} shown`;
}

function sort(column) {
  const { key, order } = column.dataset;
  const sign = order === "ascending" ? -1 : 1;
  const compare = key === "id" ? (a, b) => a.localeCompare(b) : (a, b) => a - b;
  columns.forEach((other) => delete other.dataset.order);
  column.dataset.order = sign > 0 ? "ascending" : "descending";
  list.append(...rows.toSorted((a, b) => sign * compare(a.dataset[key], b.dataset[key])));
}

filters.addEventListener("input", filter);
columns.forEach((column) => column.addEventListener("click", () => sort(column)));
filter();
