import { blockLines, isSpaced } from "./block-lines.js";
import { type Block, type Blocks, textOfBlock } from "./blocks.js";
import type { Theme } from "./theme.js";

/** One row of the transcript: a block's index, and a line of that block. */
interface RowPosition {
  block: number;
  line: number;
}

/** A window on blocks. It lays out only those in sight, so its cost does not grow with the transcript. */
export class TranscriptView {
  /** The index of the block that is marked in the margin. */
  selected: number | undefined;
  /** The first row. Without one, the view follows the end. */
  private top: RowPosition | undefined;
  private shown: RowPosition[] = [];
  private size = { width: 80, height: 24 };
  private readonly cache = new WeakMap<Block, { key: string; lines: string[] }>();

  constructor(
    readonly blocks: Blocks,
    private readonly theme: Theme,
  ) {}

  get isAtEnd(): boolean {
    return this.top === undefined;
  }

  /** At most `height` lines. */
  render(width: number, height: number): string[] {
    this.size = { width, height };
    this.layOut();
    return this.shown.map(({ block, line }) => {
      const isGap = line === 0 && this.hasGap(block);
      return (block === this.selected && !isGap ? this.theme.paint("cyan", "▌") : " ") + this.linesOf(block)[line];
    });
  }

  /** Up, if `rows` is negative. */
  scroll(rows: number): void {
    const [first] = this.shown;
    if (!first) return;
    this.top = this.walk(first, rows).at(-1) ?? first;
    this.layOut();
    if (this.selected !== undefined && !this.shown.some(({ block }) => block === this.selected))
      this.selected = this.shown.at(rows < 0 ? -1 : 0)?.block;
  }

  /** Back by a screen if `way` is -1. */
  page(direction: 1 | -1): void {
    this.scroll(direction * Math.max(1, this.size.height - 2));
  }

  toStart(): void {
    this.reveal({ block: 0, line: 0 });
  }

  /** Shows a block from its first line, or the end if that is as good. */
  toBlock(index: number): void {
    this.top = { block: index, line: 0 };
  }

  /** Whether a block's first line is in sight. */
  showsStartOf(index: number): boolean {
    return this.shown.some(({ block, line }) => block === index && line <= Number(this.hasGap(index)));
  }

  toEnd(): void {
    this.top = undefined;
    this.selected = undefined;
  }

  /** Selects the next block, once the rest of this one has been scrolled through. False at either end. */
  step(direction: 1 | -1): boolean {
    const edge = this.shown.at(direction < 0 ? 0 : -1);
    if (!edge) return false;
    if (this.selected === undefined) this.selected = this.shown.at(-1)?.block;
    else if (this.selected !== edge.block) this.selected += direction;
    else {
      const [beyond] = this.walk(edge, direction);
      if (!beyond) return false;
      this.scroll(direction);
      this.selected = beyond.block;
    }
    return true;
  }

  /** Folds or opens a block, and keeps its first line in sight. */
  toggle(index: number): void {
    this.blocks.setOpen(index, !this.blocks.at(index)?.open);
    this.layOut();
    if (!this.showsStartOf(index)) this.reveal({ block: index, line: 0 });
  }

  blockAt(row: number): number | undefined {
    return this.shown[row]?.block;
  }

  /** Selects the next block that holds `text`, in any case, going round at the ends. It is opened if need be. */
  find(text: string, direction: 1 | -1): boolean {
    const wanted = text.toLowerCase();
    const { length } = this.blocks;
    const from = this.selected ?? (direction < 0 ? length : -1);
    const lineOf = (index: number): number =>
      this.linesOf(index).findIndex((line) => line.toLowerCase().includes(wanted));
    for (let count = 1; count <= length; count++) {
      const index = (from + direction * count + length) % length;
      const block = this.blocks.at(index);
      if (!block || !textOfBlock(block).toLowerCase().includes(wanted)) continue;
      if (lineOf(index) < 0) this.blocks.setOpen(index, true);
      this.reveal({ block: index, line: Math.max(0, lineOf(index)) });
      return true;
    }
    return false;
  }

  private reveal(row: RowPosition): void {
    this.top = this.walk(row, -2).at(-1) ?? row;
    this.layOut();
    if (this.selected !== undefined || row.line > 0) this.selected = row.block;
  }

  private layOut(): void {
    const { top, size } = this;
    if (top && top.block < this.blocks.length) {
      const first = { block: top.block, line: Math.min(top.line, this.linesOf(top.block).length - 1) };
      const rows = [first, ...this.walk(first, size.height)];
      this.shown = rows.slice(0, size.height);
      if (rows.length > size.height) return;
    }
    this.top = undefined;
    this.shown = this.walk({ block: this.blocks.length, line: 0 }, -size.height).reverse();
  }

  /** Up to `count` rows after a row, or before it if negative, nearest first. */
  private walk({ block, line }: RowPosition, count: number): RowPosition[] {
    const rows: RowPosition[] = [];
    const direction = Math.sign(count);
    while (rows.length < Math.abs(count)) {
      line += direction;
      if (line < 0 || line >= this.linesOf(block).length) {
        block += direction;
        if (block < 0 || block >= this.blocks.length) break;
        line = direction < 0 ? this.linesOf(block).length - 1 : 0;
      }
      rows.push({ block, line });
    }
    return rows;
  }

  private hasGap(index: number): boolean {
    const block = this.blocks.at(index);
    return block !== undefined && isSpaced(this.blocks.at(index - 1), block);
  }

  /** Never empty, for a block that exists. */
  private linesOf(index: number): string[] {
    const block = this.blocks.at(index);
    if (!block) return [];
    const key = `${this.size.width} ${this.theme.version} ${this.hasGap(index)}`;
    let cached = this.cache.get(block);
    if (cached?.key !== key) {
      const lines = [...(this.hasGap(index) ? [""] : []), ...blockLines(block, this.size.width - 2, this.theme)];
      cached = { key, lines: lines.length > 0 ? lines : [""] };
      this.cache.set(block, cached);
    }
    return cached.lines;
  }
}
