/** A search that is read a few pages at a time. It begins again once it has ended, or failed. */
export class PagedSweep<Page> {
  readonly #search: () => AsyncGenerator<Page>;
  #pages: AsyncGenerator<Page> | undefined;

  constructor(search: () => AsyncGenerator<Page>) {
    this.#search = search;
  }

  async *nextPages(most: number): AsyncGenerator<Page> {
    const pages = this.#pages ?? this.#search();
    for (let count = 0; count < most; count++) {
      this.#pages = undefined;
      const next = await pages.next();
      if (next.done) return;
      this.#pages = pages;
      yield next.value;
    }
  }
}
