import * as z from 'zod/mini';
import { writeJson } from '../atomic';
import { dictionary, ifValid, readJson } from '../schema';
import { type Outline, outlineSchema, time } from './events';
import type { RunFolder } from './layout';
import type { RunHeader } from './state';

/** Raised whenever a stored run changes in a way that an older reader would get wrong. */
export const CREWDECK_FORMAT = 1;

const manifestSchema = z.looseObject({
  crewdeck_format: z.optional(z.number()),
  workflow_identity: z.string(),
  workflow_name: z.string(),
  workflow_signature: z.string(),
  status: z.enum(['running', 'succeeded', 'failed', 'cancelled', 'paused']),
  started_at: time,
  completed_at: z.nullish(time),
  failure_message: z.nullish(z.string()),
  cancel_reason: z.nullish(z.string()),
  composed_workflow: z.optional(z.looseObject({ nodes: z.array(z.unknown()) })),
  mock: z._default(z.boolean(), false),
  plan_only: z._default(z.boolean(), false),
  /** The public inputs that the user bound, to the stages that hold their texts. */
  bound_inputs: z._default(dictionary(z.string()), {}),
  /** Set where the run was started with a config other than the project's. */
  config_file: z.optional(z.string()),
  /** The rest is what the user asked for, which still holds when the run goes on. */
  replaced_agents: z.optional(dictionary(z.string())),
  /** `mock` as it was before any agent was replaced. */
  declared_mock: z.optional(z.boolean()),
  /** The mock was asked for, as opposed to being the agent that the workflow names. */
  mock_asked: z._default(z.boolean(), false),
  only: z.optional(z.string()),
  pass: z.optional(z.number()),
  /** As in the workflow, which tells a later edit there from an amount given with --budget. */
  declared_budget: z.optional(dictionary(z.optional(z.number()))),
});
export type Manifest = z.infer<typeof manifestSchema>;

export function readManifest(folder: RunFolder): Manifest | undefined {
  return readJson(folder.manifest, manifestSchema);
}

export function writeManifest(folder: RunFolder, manifest: Manifest): void {
  writeJson(folder.manifest, manifest, manifest.status !== 'running');
}

/** The fields that a run's manifest and its stages' manifests share. */
export function identityFields(
  folder: RunFolder,
  {
    workflow_identity,
    workflow_name,
    workflow_signature,
  }: Pick<Manifest, 'workflow_identity' | 'workflow_name' | 'workflow_signature'>,
): Pick<Manifest, 'workflow_identity' | 'workflow_name' | 'workflow_signature'> & Record<string, unknown> {
  return {
    run_state_schema_version: 1,
    plan_schema_version: '1.0',
    workflow_identity,
    workflow_name,
    workflow_signature,
    run_id: folder.id,
    run_key_name: folder.key,
  };
}

export function headerOf(folder: RunFolder, manifest: Manifest): RunHeader {
  return {
    key: folder.key,
    id: folder.id,
    name: manifest.workflow_name,
    identity: manifest.workflow_identity,
    status: manifest.cancel_reason === 'stale_lock_recovered' ? 'interrupted' : manifest.status,
    startedAt: Date.parse(manifest.started_at),
    endedAt: manifest.completed_at ? Date.parse(manifest.completed_at) : undefined,
    mock: manifest.mock,
    mockAsked: manifest.mock_asked,
    planOnly: manifest.plan_only,
    foreign: manifest.crewdeck_format === undefined,
  };
}

/** Crewplane's journal does not hold the graph; its manifest does. */
export function outlinesOf(manifest: Manifest): Outline[] {
  return (manifest.composed_workflow?.nodes ?? []).flatMap(
    (node) => ifValid({ ...Object(node), dependencies: Object(node).needs }, outlineSchema) ?? [],
  );
}
