/** The version of Swapcheck. */
export const version: string;

/**
 * Runs a command as the `swapcheck` bin does. It blocks, prints to this process's stdout and stderr,
 * and returns the exit code.
 */
export function run(args: string[]): number;
