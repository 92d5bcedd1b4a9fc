/** Processes on Windows, which has no groups and no polite signal, and soon gives an ended process's id to another. */
import type { Env } from './core-env.ts';
import { systemProgram } from './sys-platform-programs.ts';

const LIST_PROCESSES =
  "Get-CimInstance Win32_Process | ForEach-Object { '{0} {1} {2}' -f $_.ProcessId, $_.ParentProcessId, $_.CreationDate.ToFileTimeUtc() }";

/** The addresses that loopback reaches, as netstat spells them. */
const LOOPBACK_HOSTS: Readonly<Record<string, string>> = {
  '0.0.0.0': '127.0.0.1',
  '127.0.0.1': '127.0.0.1',
  '[::]': '[::1]',
  '[::1]': '[::1]',
};

/** Ends a process and its descendants. It is quick, and fails once that process has ended. */
export function taskkillCommand(pid: number, env: Env): string[] {
  return [systemProgram('taskkill.exe', env), '/pid', `${pid}`, '/t', '/f'];
}

/** Prints each process's id, its parent's, and when it started. PowerShell is slow to start. */
export function processListCommand(env: Env): string[] {
  const powershell = systemProgram('WindowsPowerShell\\v1.0\\powershell', env);
  return [powershell, '-NoProfile', '-NonInteractive', '-Command', LIST_PROCESSES];
}

/**
 * The ids of `root`'s descendants, even if it has ended. It started no earlier than `since`. A process that is older than
 * its parent names an earlier holder of that id. The watchdog is given this function's text, so it uses nothing outside.
 */
export function descendantsIn(listing: string, root: number, since: number): number[] {
  const ticksInMs = 10_000;
  const msFrom1601To1970 = 11_644_473_600_000;
  // The system stamps a process by a clock that moves in coarser steps than ours.
  const clockStepMs = 20;
  const rows = Array.from(listing.matchAll(/^(\d+) (\d+) (\d+)\r?$/gm), ([, pid, parent, ticks]) => ({
    pid: Number(pid),
    parent: Number(parent),
    startedAt: Number(ticks) / ticksInMs - msFrom1601To1970,
  }));
  const starts = new Map([[root, since - clockStepMs]]);
  // A map's loop also visits what is added during it, and so reaches every generation.
  for (const [pid, startedAt] of starts) {
    for (const row of rows) if (row.parent === pid && row.startedAt >= startedAt) starts.set(row.pid, row.startedAt);
  }
  return [...starts.keys()].slice(1);
}

export function socketListCommand(env: Env): string[] {
  return [systemProgram('netstat.exe', env), '-ano'];
}

/** The word for the state is translated, so a listening socket is known by having no peer. */
export function listeningIn(listing: string): { host: string | undefined; port: number; pid: number }[] {
  const rows = listing.matchAll(/^ *TCP +(\S+):(\d+) +\S+:0 .* (\d+)\r?$/gm);
  return Array.from(rows, ([, address = '', port, pid]) => ({
    host: LOOPBACK_HOSTS[address],
    port: Number(port),
    pid: Number(pid),
  }));
}
