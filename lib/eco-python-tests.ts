/** The python adapter: how its tests are found, run and read. */
import type { TestSupport } from './eco-types-tests.ts';

export const tests: TestSupport = {};
