import type { RunState } from '../state';

/** The fields with which Crewplane begins the manifest of a run and of each of its stages. */
export function identityFields({ id, key, facts }: Pick<RunState, 'id' | 'key' | 'facts'>): Record<string, unknown> {
  return {
    run_state_schema_version: 1,
    plan_schema_version: '1.0',
    workflow_identity: facts.workflow_identity,
    workflow_name: facts.workflow_name,
    workflow_signature: facts.workflow_signature,
    run_id: id,
    run_key_name: key,
  };
}
