// Errors reach the views as stored text, so the words that call for setting an agent up are kept in one place.

export const UNKNOWN_AGENT = 'Unknown agent';
export const INSTALL_WITH = 'Install it with:';
export const INSTALL_OR = 'Install it, or';
export const LOG_IN_WITH = 'log in with:';

export function callsForSetUp(error: string): boolean {
  return [UNKNOWN_AGENT, INSTALL_WITH, INSTALL_OR, LOG_IN_WITH].some((words) => error.includes(words));
}
