/** Every task of our own. The languages take turns, so that a run which is cut short has seen them all. */
import { goTasks } from './go.js';
import { kanban } from './kanban.js';
import { nodeTasks } from './node.js';
import { pythonTasks } from './python.js';
import { refactor } from './refactor.js';
import { rustTasks } from './rust.js';

const lists = [[...nodeTasks, kanban, refactor], pythonTasks, goTasks, rustTasks];

export const tasks = lists[0].flatMap((_, at) => lists.flatMap((list) => list[at] ?? []));
