import type { Client } from '../../src/core/service/client';
import { bundle } from './bundle';
import { MAIN, type Project } from './project';

const { start } = bundle('service/runs');

/** Runs a project's workflow in this process, to its end or its next pause. */
export function runHere({ root }: Project, client: Partial<Client> = {}) {
  return start({ root }, { workflow: MAIN }, {}, { signal: new AbortController().signal, ...client });
}
