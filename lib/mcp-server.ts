/** What a configured MCP server is. This much is loaded by every run; the rest only where there is a server. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import type { Failure, Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import type { Client } from './mcp-client.ts';
import { plainName } from './mcp-name.ts';
import { acuvoHome } from './sys-folders.ts';
import type { Paths } from './workspace-path.ts';

export interface Program {
  argv: string[];
  cwd: string;
  env: Env;
}

/** For an authorization server that does not let programs register themselves. */
export interface OAuthSettings {
  clientId?: string | undefined;
  clientSecret?: string | undefined;
  callbackPort?: number | undefined;
  scopes?: string[] | undefined;
}

/** Gives the token of a login, if there is one. Told of a token that was `refused`, it tries for a new one. */
export type Bearer = (refused?: string) => Promise<Result<string | undefined>>;

export interface Prompt {
  name: string;
  description: string;
  arguments: { name: string; required: boolean }[];
}

export interface Endpoint {
  url: URL;
  headers: Record<string, string>;
  oauth?: OAuthSettings | undefined;
  /** Absent where `headers` hold the authorization. */
  bearer?: Bearer | undefined;
}

export interface McpServer {
  /** Fit to be part of a tool's name. */
  name: string;
  /** The file that names it, or `the editor`. */
  source: string;
  /** The workspace that it serves. A scratch copy of that is another. */
  root: string;
  /** How to reach it, or why it cannot be used. */
  way: Result<Program | Endpoint>;
  /** The tools to offer, if not all. */
  only?: string[] | undefined;
  /** For a repository's server: the file's text as it was trusted, and when. */
  trusted?: { text: string; at: number } | undefined;
  /** The person has said not to be asked about its calls again. */
  approved?: boolean;
  /** The person has said no to a login, and is not asked again. */
  loginDeclined?: boolean;
  connection?: Promise<Result<Client>>;
  /** Gives up a start that is under way. */
  starting?: AbortController;
  /** As it last listed them. */
  prompts?: Prompt[];
  /** Why it last failed to start. */
  failure?: Failure | undefined;
}

/** The part of a run's setup that servers depend on. */
export interface McpSetup {
  paths: Paths;
  policy: { env: Env };
  secrets: Secret[];
  limits: { commandTimeoutMs: number };
  noCommands: string | undefined;
  offline: boolean;
  approvals: { edits: boolean };
  allowsTool(name: string): boolean;
  mcpServers: McpServer[];
}

/** Reading servers adds to `secrets` and `notices`. */
export interface Surroundings {
  paths: Paths;
  env: Env;
  secrets: Secret[];
  notices: string[];
}

export const groupOf = (server: McpServer): string => `mcp__${server.name}`;

/** A usable server comes before a faulty one of the same name. */
export function serverNamed({ mcpServers }: Pick<McpSetup, 'mcpServers'>, typed: string): McpServer | undefined {
  const named = mcpServers.filter(({ name }) => name === plainName(typed));
  return named.find(({ way }) => way.ok) ?? named[0];
}

/** The server whose prompt a message calls, as `/mcp__server__prompt` does. */
export function serverOfCommand(setup: Pick<McpSetup, 'mcpServers'>, message: string): McpServer | undefined {
  const name = /^\/mcp__([\w-]+?)__/.exec(message)?.[1];
  return name ? serverNamed(setup, name) : undefined;
}

export async function findServers(around: Surroundings): Promise<McpServer[]> {
  const { root } = around.paths;
  const own = join(acuvoHome(around.env), 'mcp.json');
  // In the home folder, the project's file and the user's are one.
  const files = ['.acuvo/mcp.json', '.mcp.json'].filter(
    (file) => join(root, file) !== own && existsSync(join(root, file)),
  );
  if (existsSync(own)) files.push(own);
  if (files.length === 0) return [];
  const { readServers } = await import('./mcp-config.ts');
  return readServers(files, around);
}

/** Lets servers leave in good order. Without this they are killed when we exit. */
export async function closeMcp({ mcpServers }: Pick<McpSetup, 'mcpServers'>): Promise<void> {
  const closing = mcpServers.map(async ({ connection, starting }) => {
    starting?.abort();
    const client = await connection;
    if (client?.ok) await client.value.close();
  });
  await Promise.all(closing);
}
