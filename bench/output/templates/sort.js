const collator = new Intl.Collator(undefined, { numeric: true });

// The collator reads digits as one number only up to a comma.
const sortText = (cell) => cell.textContent.trim().replace(/(\d),(?=\d{3})/g, "$1");

// Cells without a number, such as those of a failed case, stay last in both directions.
function compare(a, b, sign) {
  const [x, y] = [a.dataset.value, b.dataset.value];
  if (x !== undefined && y !== undefined) return sign * (x - y);
  if (x !== undefined || y !== undefined) return x === undefined ? 1 : -1;
  const [p, q] = [sortText(a), sortText(b)];
  return (p === "–") - (q === "–") || sign * collator.compare(p, q);
}

for (const header of document.querySelectorAll("th:not(.key)")) {
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const at = header.cellIndex;
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[at], b.cells[at], sign)));
  });
}

// A header is no <button>, since Chromium leaves those blank where it repeats them in print.
document.addEventListener("keydown", (event) => {
  if (!event.target.matches('[role="button"]') || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  event.target.click();
});
