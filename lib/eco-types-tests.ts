/** What an ecosystem tells: how its tests are found, run and read. */
export type TestSupport = Record<string, never>;
