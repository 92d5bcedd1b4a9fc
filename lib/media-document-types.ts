/** What every reader of documents yields, and how it gives up. */

/** Rows of cells. */
export type Grid = string[][];
/** A paragraph or a table. A long table yields its rows one by one, and is never held as cells. */
export type Block = string | Iterable<string[]>;

export interface DocumentPage {
  blocks: Block[];
  /** Follows the page's number in its heading. */
  name?: string;
  /** It took OCR or an upload, so few such pages go in one result. */
  slow?: boolean;
}

export interface Document {
  unit: 'page' | 'slide' | 'sheet';
  count: number;
  /** More pages may follow `count`. */
  isOpenEnded?: boolean;
  /** Said once, above the pages. */
  note?: string;
  /** It starts programs or uploads under one call's signal, so it cannot be kept for the next. */
  isForOneCall?: boolean;
  /** Counts from 1. */
  page(number: number): Promise<DocumentPage>;
}

/** Unwinds a parser to where it becomes a `Failure`. The message continues a sentence that starts with the file's name. */
export class Unreadable extends Error {
  kind: string;
  constructor(kind: string, message: string) {
    super(message);
    this.kind = kind;
  }
}

export const damaged = (why: string): Unreadable =>
  new Unreadable('damaged', `is damaged: ${why}. Save or download it again.`);

export const encrypted = (): Unreadable =>
  new Unreadable('encrypted', 'is encrypted. Ask for a copy saved without the password.');

export const onePage = (blocks: Block[]): Document => ({ unit: 'page', count: 1, page: async () => ({ blocks }) });
