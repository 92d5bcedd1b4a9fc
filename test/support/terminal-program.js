/** The echoing session as a program, on its real terminal. A file named `go` lets the turn under way proceed. */
import { existsSync, rmSync } from 'node:fs';
import { echoSession } from './terminal-echo.js';

const session = echoSession({ env: process.env, historyFile: 'state/history.jsonl' });

setInterval(() => {
  if (!existsSync('go')) return;
  rmSync('go');
  session.proceed();
}, 20).unref();
