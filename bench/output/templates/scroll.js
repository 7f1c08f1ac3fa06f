// In the pinned cell that stacks a row's names, each header sorts as its own column does.
for (const header of document.querySelectorAll("th.key")) {
  const names = header.parentElement.querySelectorAll(".name");
  header.querySelectorAll("div > span").forEach((part, place) => {
    part.addEventListener("click", () => names[place].click());
  });
}

// The end of "166 ms" reads as "6 ms", so a column that is partly out of sight is blurred whole.
function blurCutColumns(frame, scroller, rows) {
  const [key, ...cells] = rows[0].cells;
  const left = key.getBoundingClientRect().right;
  const right = scroller.getBoundingClientRect().left + scroller.clientWidth;
  const padding = 5;
  const cut = cells.map((cell) => {
    const box = cell.getBoundingClientRect();
    const neverFits = box.width - 2 * padding > right - left;
    return !neverFits && (box.left + padding < left || box.right - padding > right);
  });
  const further = scroller.scrollWidth - scroller.clientWidth - scroller.scrollLeft;
  frame.classList.toggle("at-start", scroller.scrollLeft < padding);
  frame.classList.toggle("at-end", further < padding);
  cells.forEach((cell, index) => {
    if (cell.classList.contains("cut") === cut[index]) return;
    for (const row of rows) row.cells[index + 1].classList.toggle("cut", cut[index]);
  });
}

for (const frame of document.querySelectorAll(".table")) {
  const scroller = frame.querySelector(".scroll");
  const rows = scroller.querySelector("table").rows;
  const overflows = () => scroller.scrollWidth > scroller.clientWidth;
  const blur = () => frame.matches(".narrow") && blurCutColumns(frame, scroller, rows);
  let fittedAt;
  const fit = () => {
    if (fittedAt === innerWidth) return; // a phone also resizes as its address bar hides
    frame.classList.remove("narrow", "scrolls");
    if (overflows()) {
      frame.classList.add("narrow");
      frame.classList.toggle("scrolls", overflows());
      scroller.style.scrollPaddingLeft = `${rows[0].cells[0].offsetWidth}px`;
    }
    fittedAt = innerWidth;
    blur();
  };
  scroller.addEventListener("scroll", blur);
  addEventListener("resize", fit);
  addEventListener("load", fit);
}
