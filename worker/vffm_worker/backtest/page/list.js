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
  }

  /** Starts again from the top. */
  show(items) {
    this.items = items;
    this.box.replaceChildren();
    this.box.hidden = !items.length;
    this.#extend(0);
    this.box.scrollTop = 0;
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

  /** Marks an item, and scrolls to it. The page itself stays where it is. */
  reveal(item) {
    const index = this.items.indexOf(item);
    this.#extend(index);
    this.mark(item);
    const { box } = this;
    const row = box.children[index];
    if (!row) return;
    const toShowItsEnd = row.offsetTop + row.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, toShowItsEnd), row.offsetTop);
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
    const index = clamp(wanted, 0, last);
    this.choose(this.items[index]);
    this.reveal(this.items[index]);
    this.box.children[index].focus();
    if (event.key === "Enter") this.enter({ byKey: true });
  }
}
