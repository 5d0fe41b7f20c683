// A list to choose from. It is one stop for the Tab key, and makes its rows only as they are needed.

const ROWS_AT_ONCE = 100;

class List {
  /**
   * `choose(item)` is called as the arrow keys move, and for a click or Enter; after those two,
   * so is `enter()`.
   */
  constructor(id, makeRow, choose, enter) {
    Object.assign(this, { box: byId(id), makeRow, choose, enter, items: [] });
    this.box.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight, children } = this.box;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.#extend(children.length);
    };
    this.box.onkeydown = (event) => this.#press(event);
    // Text wraps anew when the window's width changes.
    let width = innerWidth;
    addEventListener("resize", () => width !== (width = innerWidth) && this.reveal(this.chosen));
  }

  /** Starts again from the top. */
  show(items) {
    this.items = items;
    this.box.replaceChildren();
    this.box.hidden = !items.length;
    this.#extend(0);
    this.box.scrollTop = 0;
    this.box.style.minHeight = "";
    this.mark(this.chosen);
  }

  mark(item) {
    this.chosen = item;
    const rows = [...this.box.children];
    const index = this.items.indexOf(item);
    for (const [i, row] of rows.entries()) {
      row.ariaSelected = i === index;
      row.tabIndex = i === (rows[index] ? index : 0) ? 0 : -1;
    }
  }

  get chosenRow() {
    return this.box.children[this.items.indexOf(this.chosen)];
  }

  /** Marks an item, and scrolls to it. The list grows if it must, so that no row is cut off. */
  reveal(item) {
    this.#extend(this.items.indexOf(item));
    this.mark(item);
    const { box, chosenRow: row } = this;
    box.style.minHeight = row ? `${Math.ceil(row.getBoundingClientRect().height)}px` : "";
    if (!row) return;
    const toShowItsEnd = row.offsetTop + row.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, toShowItsEnd), row.offsetTop);
  }

  /** Brings the chosen row to the list's top, and moves the page if that is out of sight. */
  bringIntoView() {
    const row = this.chosenRow;
    if (!row) return;
    this.box.scrollTop = row.offsetTop;
    const { top, bottom } = row.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) row.scrollIntoView();
  }

  /** Makes sure that the row at `index` exists. */
  #extend(index) {
    const made = this.box.children.length;
    if (index < made) return;
    for (const [i, item] of this.items.slice(made, index + ROWS_AT_ONCE).entries()) {
      const row = this.box.appendChild(this.makeRow(item, made + i));
      Object.assign(row, { role: "option", tabIndex: -1, ariaSelected: item === this.chosen });
      row.onclick = () => {
        if (!getSelection().isCollapsed && row.contains(getSelection().anchorNode)) return; // Copying its text.
        this.choose(item);
        this.enter({ byKey: false });
      };
    }
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [at, last] = [[...this.box.children].indexOf(event.target), this.items.length - 1];
    const moves = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: last };
    const wanted = { ...moves, Enter: at, " ": at }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    if (/^(Arrow|Page)/.test(event.key) && readOn(event.target, Math.sign(wanted - at))) return;
    const index = clamp(wanted, 0, last);
    this.choose(this.items[index]);
    this.reveal(this.items[index]);
    this.chosenRow.focus({ preventScroll: true });
    if (index !== at) this.chosenRow.scrollIntoView({ block: this.chosenRow.offsetHeight > innerHeight ? "start" : "nearest" });
    if (event.key === "Enter") this.enter({ byKey: true });
  }
}

/** The keys scroll through a row that runs out of the window, before they leave it. */
function readOn(row, direction) {
  const { top, bottom } = row.getBoundingClientRect();
  const unseen = direction > 0 ? bottom - innerHeight : -top;
  if (unseen > 1) scrollBy(0, direction * Math.min(Math.ceil(unseen), innerHeight / 2));
  return unseen > 1;
}
