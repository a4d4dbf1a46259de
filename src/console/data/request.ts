const TIMEOUT_MS = 15_000;

/** Its message is one sentence for the operator. There is no status if no answer came. */
export class RequestError extends Error {
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

export type Request = <Result>(method: string, path: string, body?: object) => Promise<Result>;

/** Paths are relative, so that the console also works under a reverse proxy's prefix. */
export function requestWith(secret: string): Request {
  return async <Result>(method: string, path: string, body?: object) => {
    const response = await fetch(path, {
      method,
      headers: {
        authorization: `Bearer ${secret}`,
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch(() => {
      throw new RequestError('The server cannot be reached.');
    });
    const result = (await response.json().catch(() => undefined)) as
      { detail?: string } | undefined;
    if (response.ok && result) return result as Result;
    const fallback = `The server's answer (HTTP ${response.status}) could not be read.`;
    throw new RequestError(result?.detail ?? fallback, response.status);
  };
}

export function withQuery(path: string, query: Record<string, string>): string {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  return `${path}?${new URLSearchParams(given).toString()}`;
}
