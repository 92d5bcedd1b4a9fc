/** What the projects of languages that have no adapter look like on disk. */
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';

/** The map of a project counts these as source, though the verdict does not. */
export const OTHER_SOURCE = /\.(?:sql|css|lua|ex|dart|zig)$/;

const scratch: ScratchSupport = {
  placeIgnored(copy, path, has) {
    if (!has('CMakeCache.txt')) return false;
    copy.doubts.add(`${path} builds the live tree, so it was left out of the copy.`);
    return true;
  },
};

export const project: ProjectSupport = {
  generated: {
    installed: ['.dart_tool', '.terraform'],
    vendored: ['Pods'],
    // C and C++
    rebuildable: [/\.(?:o|a|so)$/],
    byproducts: [/\.(?:o|a|so|d|obj)$/],
  },
  scratch: () => scratch,
};
