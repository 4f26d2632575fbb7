import { describeFailure, type Failure, type FailureCode } from './failure';

/** A failure that the user can act on. Its message is shown as it is, with no stack trace. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly failureCode: FailureCode = 'other',
  ) {
    super(message);
  }

  static from(failure: Failure): UserError {
    return new UserError(describeFailure(failure), failure.code);
  }
}

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

const SYSTEM_ADVICE: Record<string, string> = {
  ENOSPC: 'The disk is full. Free some space and run again.',
  EDQUOT: 'The disk quota is used up. Free some space and run again.',
  EROFS: 'The folder is read-only.',
  EACCES: 'Check the permissions of that path.',
  EPERM: 'Check the permissions of that path.',
};

export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const advice = SYSTEM_ADVICE[errorCode(error) ?? ''];
  return advice ? `${error.message}. ${advice}` : error.message;
}

export function failureFrom(error: unknown): Failure {
  return { code: error instanceof UserError ? error.failureCode : 'other', message: describeError(error) };
}
