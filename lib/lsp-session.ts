/** A running language server, and its view of the files. Paths are root-relative. */

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { CommandPolicy } from './command-policy.ts';
import { dig } from './core-json.ts';
import type { Diagnostic, RunningServer, ServedLanguage, ServerQuirks } from './eco-types-server.ts';
import { decodeText } from './edit-text.ts';
import type { Connection } from './lsp-connect.ts';
import { readBytes } from './sys-file.ts';
import { withUpperDrive } from './sys-platform-paths.ts';
import { walkTree } from './workspace-walk.ts';

export interface SessionParts {
  /** The program's. */
  name: string;
  language: ServedLanguage;
  quirks: ServerQuirks;
  policy: CommandPolicy;
  connection: Connection;
}

const MAX_SOURCE_BYTES = 2_000_000;
const MAX_OPENED = 200;
const MAX_TRIES = 10;
const PUSHED = 'textDocument/publishDiagnostics';
const FILE_EVENT = { created: 1, changed: 2, deleted: 3 };
/** The protocol's codes for a request that was dropped: cancelled, content modified, and cancelled by the server. */
const DROPPED = [-32800, -32801, -32802];

export const isError = ({ severity = 1 }: Diagnostic): boolean => severity === 1;

/** The protocol gives a list, one item or nothing. */
export function listOf<Item>(value: unknown): Item[] {
  if (Array.isArray(value)) return value;
  return value ? [value as Item] : [];
}

/** Servers would count more line ends than read_file does, so the others become blanks. */
export const wireText = (bytes: Buffer): string => decodeText(bytes).replace(/\r(?!\n)|[\u2028\u2029]/g, ' ');

/** `undefined` for a file that is gone, too large or not the model's to read. */
export function sourceOf({ paths }: CommandPolicy, path: string): string | undefined {
  const place = paths.resolve(path, 'read');
  const bytes = place.ok ? readBytes(place.value.absolute, MAX_SOURCE_BYTES) : place;
  return bytes.ok ? wireText(bytes.value) : undefined;
}

export class Session implements RunningServer {
  readonly name: string;
  readonly quirks: ServerQuirks;
  readonly peer: Connection['peer'];
  readonly notifications: Connection['notifications'];
  readonly until: Connection['until'];
  /** The texts that it holds in place of the disk's, least recently sent first. */
  readonly open = new Map<string, { text: string; version: number }>();
  readonly #language: ServedLanguage;
  readonly #policy: CommandPolicy;
  /** For each file that matters to the server, a text that changes when the file does. */
  #stamps: Map<string, string> | undefined;
  #version = 0;

  constructor({ name, language, quirks, policy, connection }: SessionParts) {
    this.name = name;
    this.quirks = quirks;
    this.peer = connection.peer;
    this.notifications = connection.notifications;
    this.until = connection.until;
    this.#language = language;
    this.#policy = policy;
  }

  uriOf(path: string): string {
    return pathToFileURL(join(this.#policy.paths.root, path)).href;
  }

  /** A request that the server drops because its view has just changed is sent again. */
  async ask(method: string, path: string, more: object, signal: AbortSignal): ReturnType<RunningServer['ask']> {
    const params = { textDocument: { uri: this.uriOf(path) }, ...more };
    for (let tries = 1; ; tries++) {
      const answer = await this.peer.request(`textDocument/${method}`, params, signal);
      if (answer.ok || tries === MAX_TRIES || !DROPPED.includes(answer.code ?? 0)) return answer;
    }
  }

  /** The parameters of the latest diagnostics that it pushed for the file. */
  pushedFor(path: string): unknown {
    return this.notifications.get(`${PUSHED} ${withUpperDrive(decodeURIComponent(this.uriOf(path)))}`);
  }

  pushedErrors(): Map<string, Diagnostic[]> {
    const rootUri = `${withUpperDrive(decodeURIComponent(this.uriOf('')))}/`;
    const byFile = new Map<string, Diagnostic[]>();
    for (const [key, params] of this.notifications) {
      const errors = listOf<Diagnostic>(dig(params, 'diagnostics')).filter(isError);
      if (errors.length > 0) byFile.set(key.replace(`${PUSHED} `, '').replace(rootUri, ''), errors);
    }
    return byFile;
  }

  /** Has the server take `text` for the file, or go back to the disk. */
  show(path: string, text: string | undefined): void {
    const held = this.open.get(path);
    if (held?.text === text) return;
    this.#version++;
    const textDocument = { uri: this.uriOf(path), version: this.#version };
    this.open.delete(path);
    if (text === undefined) {
      this.peer.notify('textDocument/didClose', { textDocument });
      return;
    }
    this.open.set(path, { text, version: this.#version });
    if (held) {
      this.peer.notify('textDocument/didChange', { textDocument, contentChanges: [{ text }] });
      return;
    }
    const languageId = this.#language.languageId(path);
    this.peer.notify('textDocument/didOpen', { textDocument: { ...textDocument, text, languageId } });
  }

  #readStamps(): Map<string, string> {
    const { root } = this.#policy.paths;
    const { files, ignored } = walkTree(root);
    const stamps = new Map<string, string>();
    for (const path of [...files, ...ignored]) {
      if (!this.#language.sources.test(path) && !this.#language.settings.test(path)) continue;
      const stats = statSync(join(root, path), { throwIfNoEntry: false });
      if (stats) stamps.set(path, `${stats.size}:${stats.ctimeMs}:${stats.ino}`);
    }
    return stamps;
  }

  /** Tells the server what anyone has changed. Changed files are also opened, since its own watcher may lag. */
  sync(): void {
    const now = this.#readStamps();
    const before = this.#stamps ?? now;
    this.#stamps = now;
    const changed = [...new Set([...before.keys(), ...now.keys()])].filter(
      (path) => before.get(path) !== now.get(path),
    );
    // A denied file is shown as empty, or its types and constants would be quoted in the errors of other files.
    const hidden = [...now.keys()].filter(this.#policy.paths.hidden).slice(0, MAX_OPENED);
    for (const path of new Set([...hidden, ...this.open.keys(), ...changed.slice(0, MAX_OPENED)])) {
      if (this.#language.sources.test(path)) this.show(path, hidden.includes(path) ? '' : sourceOf(this.#policy, path));
    }
    if (changed.length === 0) return;
    const eventOf = (path: string): number => {
      if (!now.has(path)) return FILE_EVENT.deleted;
      return before.has(path) ? FILE_EVENT.changed : FILE_EVENT.created;
    };
    const changes = changed.map((path) => ({ uri: this.uriOf(path), type: eventOf(path) }));
    this.peer.notify('workspace/didChangeWatchedFiles', { changes });
  }
}
