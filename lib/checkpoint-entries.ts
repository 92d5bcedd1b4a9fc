/** What is at each root-relative path of a tree. */
import type { StampedState } from './checkpoint-state.ts';

interface Differences {
  /** The paths that are new, or whose entry is another object. A scan keeps an entry for as long as its stamp holds. */
  renewed: ReadonlyMap<string, StampedState>;
  gone: string[];
}

/** Past this many edits, a copy starts from a base of its own. */
const MAX_EDITS = 2000;

/** A map whose copies share what they have in common, so that copying and comparing cost only as much as has changed. */
export class Entries {
  #base: ReadonlyMap<string, StampedState>;
  /** What differs from the base. `undefined` stands for a path that is deleted. */
  #edits = new Map<string, StampedState | undefined>();
  #size: number;

  /** `base` must never change again. */
  constructor(base: ReadonlyMap<string, StampedState> = new Map()) {
    this.#base = base;
    this.#size = base.size;
  }

  get size(): number {
    return this.#size;
  }

  get(path: string): StampedState | undefined {
    return this.#edits.size > 0 && this.#edits.has(path) ? this.#edits.get(path) : this.#base.get(path);
  }

  has(path: string): boolean {
    return this.get(path) !== undefined;
  }

  /** `undefined` deletes the path. */
  set(path: string, entry: StampedState | undefined): void {
    if (this.has(path)) this.#size--;
    if (entry) this.#size++;
    if (this.#base.get(path) === entry) this.#edits.delete(path);
    else this.#edits.set(path, entry);
  }

  #asMap(): ReadonlyMap<string, StampedState> {
    if (this.#edits.size === 0) return this.#base;
    const map = new Map(this.#base);
    for (const [path, entry] of this.#edits) {
      if (entry) map.set(path, entry);
      else map.delete(path);
    }
    return map;
  }

  /** Takes time in step with the whole tree. */
  [Symbol.iterator](): IterableIterator<[string, StampedState]> {
    return this.#asMap().entries();
  }

  copy(): Entries {
    if (this.#edits.size > MAX_EDITS) {
      this.#base = this.#asMap();
      this.#edits = new Map();
    }
    const copy = new Entries(this.#base);
    copy.#edits = new Map(this.#edits);
    copy.#size = this.#size;
    return copy;
  }

  #pathsThatMayDiffer(before: Entries): Iterable<string> {
    if (this.#base === before.#base) return new Set([...this.#edits.keys(), ...before.#edits.keys()]);
    return new Set([...this.#asMap().keys(), ...before.#asMap().keys()]);
  }

  since(before: Entries): Differences {
    if (before.size === 0) return { renewed: this.#asMap(), gone: [] };
    const renewed = new Map<string, StampedState>();
    const gone: string[] = [];
    for (const path of this.#pathsThatMayDiffer(before)) {
      const entry = this.get(path);
      if (entry === before.get(path)) continue;
      if (entry) renewed.set(path, entry);
      else gone.push(path);
    }
    return { renewed, gone };
  }
}
