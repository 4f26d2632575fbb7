/** The ways in which one call fails. The first eleven are Crewplane's names, which its readers know. */
const CALL_CODES = [
  'provider_session_context_exhausted',
  'initial_request_too_large',
  'provider_output_limit_exceeded',
  'auth_or_permission',
  'model_or_config_error',
  'quota_or_rate_limit',
  'malformed_provider_output',
  'provider_tool_error',
  'provider_transport_error',
  'provider_error',
  'unknown_provider_error',
  'blank_answer',
  'not_installed',
  'session_lost',
  'timeout',
  'cancelled',
  'project_changed',
  'setup_failed',
  'head_moved',
  'merge_conflict',
] as const;

const OTHER_CODES = [
  'command_failed',
  'not_approved',
  'rejected',
  'unknown_agent',
  'owned',
  'bad_usage',
  'other',
] as const;

export type FailureCode = (typeof CALL_CODES)[number] | (typeof OTHER_CODES)[number];

/** Code branches on `code` alone. The words are for people. */
export interface Failure {
  code: FailureCode;
  message: string;
  /** The next step. */
  remedy?: string;
}

/** A record may hold a code of Crewplane's, or of a later release. */
export function asFailureCode(stored: unknown): FailureCode | undefined {
  return [...CALL_CODES, ...OTHER_CODES].find((code) => code === stored);
}

export function isCallFailure(code: FailureCode | undefined): boolean {
  return CALL_CODES.some((each) => each === code);
}

export function needsAgentSetup(code: FailureCode | undefined): boolean {
  return code === 'unknown_agent' || code === 'not_installed' || code === 'auth_or_permission';
}

export function describeFailure({ message, remedy }: Failure): string {
  return remedy ? `${message.replace(/[^.!?]$/, '$&.')} ${remedy}` : message;
}
