import * as z from 'zod/mini';
import { readIfPresent } from '../files';
import { otherConfig } from '../project';
import { dictionary, ifValid } from '../schema';
import type { RunEvent } from './events';
import type { RunFolder } from './layout';
import type { Manifest } from './manifest';
import type { RunRequest } from './request';

// Runs of format 1 are read through this, and stay as they are on disk until they are resumed.

const requestFields = z.object({
  /** The public inputs that were bound, to the stages whose results hold their texts. */
  bound_inputs: z._default(dictionary(z.string()), {}),
  config_file: z.optional(z.string()),
  mock_asked: z.optional(z.boolean()),
  plan_only: z.optional(z.boolean()),
  replaced_agents: z.optional(dictionary(z.string())),
  only: z.optional(z.string()),
  pass: z.optional(z.number()),
});

/** Its request lay in `run.json`. A run of Crewplane's has none of these fields, and so asks for its workflow alone. */
export function requestInManifest(folder: RunFolder, manifest: Manifest): RunRequest {
  const fields = ifValid(manifest, requestFields);
  const inputs = Object.entries(fields?.bound_inputs ?? {}).map(([name, stage]) => [
    name,
    readIfPresent(folder.result(stage, 'output')) ?? '',
  ]);
  return {
    workflow: manifest.workflow_identity,
    config: otherConfig(folder.root, fields?.config_file),
    inputs: Object.fromEntries(inputs),
    mock: fields?.mock_asked,
    plan: fields?.plan_only,
    agents: fields?.replaced_agents,
    only: fields?.only,
    pass: fields?.pass,
  };
}

const CODES_BY_CAUSE = new Map([
  ['call', 'provider_error'],
  ['review', 'not_approved'],
]);

/** Its failures had only a rough cause, and a pause named the spent budget in its message alone. */
export function upgradeEvent(event: RunEvent): RunEvent {
  if (event.event_type === 'node_failed' && event.cause)
    return { ...event, code: CODES_BY_CAUSE.get(event.cause) ?? 'other' };
  if (event.event_type !== 'workflow_paused' || event.reason !== 'budget' || event.budget) return event;
  const budget = (['usd', 'tokens', 'minutes'] as const).find((name) => event.message.startsWith(`The ${name} `));
  return { ...event, budget };
}
