// Which controls a token is offered. The API is what enforces it.
import type { TokenView } from '../../api/index.ts';

export const isOperator = ({ role }: TokenView): boolean => role === 'admin' || role === 'deploy';

/** No pool means all of them. */
export const covers = ({ pools }: TokenView, pool: string | null | undefined): boolean =>
  !pools || (!!pool && pools.includes(pool));

export const mayChange = (token: TokenView, pool?: string | null): boolean =>
  isOperator(token) && covers(token, pool);
