const MB = 1024 * 1024;

export const LIMITS = {
  sourceBytes: 10 * MB,
  stages: 10_000,
  importDepth: 32,
  includeBytes: 16 * MB,
  answerBytes: 64 * MB,
  collectionBytes: MB,
  collectionDepth: 64,
  fileNameLength: 180,
} as const;

export function megabytes(bytes: number): string {
  return `${Number((bytes / MB).toFixed(1))} MB`;
}
