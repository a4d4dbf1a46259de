/**
 * Zone transfers on the wire: TSIG, NOTIFY and AXFR, as a secondary and as a primary.
 */
export { askSerial, notify, receiveZone, type Peer } from './client.ts';
export { createZoneReader } from './incoming.ts';
export { createFraming, readMessage, withLength } from './message.ts';
export { respondToPeer } from './respond.ts';
export { isLater, readSoa, withSerial, type Soa } from './soa.ts';
