/** The Node project of `projects.js`, for tests that are not about how its check is found or started. */
import { node } from './projects.js';

/** Runs the tests in one process, where `npm test` takes four and three times as long. */
const command = 'node sum.test.js';

export const sum = {
  command,
  fix: node.fix,
  files: { ...node.files, 'package.json': { name: 'sum', type: 'module' }, '.acuvo/config.json': { check: command } },
};
