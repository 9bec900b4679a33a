/*
 * Group activation (see docs/internals/protocol.md): one central, satellites 0 and 1, and a
 * late joiner 2. Satellite 1 may leave or be evicted, then join under a new id.
 * Up to ATTEMPTS activations are started; up to COMMITS of them succeed.
 *
 * Network. Nothing is ever taken out of it. A satellite may receive any plan
 * issued since it joined, and the central any report up to the highest one
 * sent, at any time, any number of times, or never. That includes all loss,
 * delay, reordering and duplication.
 *
 * Crashes. A crash drops what is not durable. Being down means taking no
 * steps, so crash and restart are one step. Their number is not limited.
 *
 * Reads. One client reads again and again, from any satellite or the central.
 * One is enough: reads change nothing, and a violation consists of two reads
 * that do not overlap. A read returns the number of an activation, not a
 * version name, so a rollback is one more activation.
 *
 * Not modelled: downloads, eviction of copies, protocol versions,
 * leases, several groups, divergence detection
 * and repair, and progress under fairness.
 *
 * Without flags no assertion may fail. With any one BUG_*, LIMIT_* or WITNESS
 * flag one must. BUG_* breaks a rule; LIMIT_* shows a case that is not promised.
 * STRICT also asserts that the commit is the instant of the switch. See check.sh.
 */

#ifndef ATTEMPTS
#define ATTEMPTS 3
#endif
#ifndef COMMITS
#define COMMITS 2
#endif
#define EPOCHS  (3 * ATTEMPTS + 2)  /* epoch 0 means "no plan" */
#define SATS    3
#define IDS     4                   /* id 3 is the second id of satellite 1 */
#define CENTRAL SATS
#define NOBODY  (SATS + 1)

#define IDLE  0
#define CHECK 1
#define HOLD  2

#define UNKNOWN 0
#define MEMBER  1
#define LEFT    2
#define EVICTED 3

/* The central's database. phase[e] and current[e] are the plan of epoch e. */
byte epoch = 1;
byte phase[EPOCHS], current[EPOCHS];
byte status[IDS];
bit  vote[IDS];
byte attempts;

/* The central's memory: a replica has counted the votes and holds the lock. */
bit committing;

/* The satellites. */
byte id[SATS];
byte row[SATS];      /* epoch of the plan that the workers see */
byte disk[SATS];     /* epoch of the plan that survives a crash */
bit  quit;           /* satellite 1 has durably given up its first id */
#ifdef BUG_WORKER_CACHE
byte cache;          /* a worker of satellite 0 keeps a copy of the row */
#endif

/* The network. */
byte oldest[IDS];    /* oldest plan that may still arrive and have an effect */
byte newest1;        /* last plan issued to id 1, once it is gone */
byte sent[IDS];      /* highest epoch reported */

/* The client. */
byte at = NOBODY;    /* where the read in flight was sent */
byte seen;           /* result of the last finished read */
bit  exempt;         /* the read in flight is on an evicted satellite */

#define voted(m)  (status[m] != MEMBER || vote[m])
#define ALL_VOTED (voted(0) && voted(1) && voted(2) && voted(3))
#define NEWEST(m) (status[m] == MEMBER -> epoch : newest1)

#ifdef BUG_NO_LOCK  /* one replica aborts while another is about to commit */
#define UNLOCKED (epoch + 2 < EPOCHS || !committing)
#else
#define UNLOCKED (!committing)
#endif

#ifdef BUG_NO_HOLD
#define OPEN(e) (e > 0)
#else
#define OPEN(e) (e > 0 && phase[e] != HOLD)
#endif

#define AWAITED(m) (!committing && phase[epoch] != IDLE && !voted(m))

/* Plans that are not newer than the stored one are dropped on arrival. */
#ifdef BUG_ACCEPT_OLD_PLAN
#define OLDEST(s) oldest[id[s]]
#else
#define OLDEST(s) (row[s] < oldest[id[s]] -> oldest[id[s]] : row[s] + 1)
#endif

inline issue(p, a) {
    current[epoch + 1] = a; phase[epoch + 1] = p; epoch++;
    vote[0] = 0; vote[1] = 0; vote[2] = 0; vote[3] = 0
}

#define pick(v, low, high) v = low; do :: v < high -> v++ :: break od; skip

inline remove1(why) {
    status[1] = why; newest1 = (quit -> 0 : epoch); vote[1] = 0; sent[1] = 0
}

inline store(s, e) {
    row[s] = e;
#ifdef BUG_VOLATILE_HOLD
    disk[s] = (phase[e] == HOLD -> disk[s] : e);
#else
    disk[s] = e;
#endif
    sent[id[s]] = (e > sent[id[s]] -> e : sent[id[s]])
}

/* The operator, the deadline, and the replica that moves an activation on. */
proctype Coordinator() {
end:
    do
    :: d_step { !committing && phase[epoch] == IDLE && attempts < ATTEMPTS &&
                current[epoch] < COMMITS ->
                attempts++; issue(CHECK, current[epoch]) }
    :: d_step { !committing && phase[epoch] == CHECK && ALL_VOTED ->
                issue(HOLD, current[epoch]) }
    :: d_step { !committing && phase[epoch] == HOLD && ALL_VOTED ->
                committing = 1 }
    :: d_step { committing -> issue(IDLE, current[epoch] + 1); committing = 0 }
    :: d_step { committing -> committing = 0 }      /* crash: rolled back */
#ifdef BUG_REPLY_BEFORE_COMMIT  /* the answer leaves, then the replica dies */
    :: d_step { committing -> current[epoch + 1] = current[epoch] + 1;
                store(0, epoch + 1); committing = 0 }
#endif
    :: d_step { UNLOCKED && phase[epoch] != IDLE ->      /* abort */
                issue(IDLE, current[epoch]) }
    :: d_step { !committing && status[1] == MEMBER -> remove1(EVICTED) }
#ifdef BUG_LEAVE_BEFORE_CLOSE
    :: d_step { !committing && status[1] == MEMBER -> remove1(LEFT) }
#else
    :: d_step { !committing && status[1] == MEMBER && quit -> remove1(LEFT) }
#endif
#ifdef BUG_ID_REUSE             /* a late copy of the first join arrives */
    :: d_step { !committing && status[1] == EVICTED -> status[1] = MEMBER }
#endif
#ifdef LIMIT_CENTRAL_RESTORE    /* the backup is older than the join of id 2 */
    :: d_step { !committing && status[2] == MEMBER -> status[2] = UNKNOWN }
#endif
    od
}

/* Any replica, handling the requests of member id m. */
proctype Handler(byte m) {
    byte e;
end:
    do
    :: d_step { !committing && status[m] == UNKNOWN && (m == 2 || (m == 3 && quit)) ->
                status[m] = MEMBER; oldest[m] = epoch }
#ifdef BUG_VOTE_BY_VERSION  /* a vote for an aborted attempt counts for its retry */
    :: atomic { AWAITED(m) && sent[m] > 0 ->
                pick(e, 1, sent[m]);
                vote[m] = (phase[e] == phase[epoch] && current[e] == current[epoch]);
                e = 0 }
#else                       /* reports of older epochs change nothing */
    :: d_step { AWAITED(m) && sent[m] == epoch -> vote[m] = 1 }
#endif
    od
}

proctype Satellite(byte s) {
    byte e;
end:
    do
    :: atomic { status[id[s]] != UNKNOWN && OLDEST(s) <= NEWEST(id[s]) ->
                pick(e, OLDEST(s), NEWEST(id[s])); store(s, e); e = 0;
#ifndef BUG_ACCEPT_OLD_PLAN
                oldest[id[s]] = 1       /* no longer matters; saves states */
#endif
              }
#ifdef BUG_STALE_JOIN  /* catches up, is admitted, serves what it caught up to */
    :: atomic { s == 2 && status[2] == MEMBER && row[2] == 0 ->
                pick(e, 1, oldest[2]); store(2, e); e = 0 }
#endif
    :: d_step { row[s] != disk[s] || at == s ->     /* a crash that loses something */
                row[s] = disk[s]; at = (at == s -> NOBODY : at) }
    /* Unsubscribes, or learns of its eviction: closes, then takes a new id. */
    :: d_step { s == 1 && !quit -> quit = 1; row[1] = 0; disk[1] = 0; id[1] = 3;
                newest1 = 0 }
#ifdef BUG_WORKER_CACHE
    :: d_step { s == 0 -> cache = row[0] }
#endif
#if defined(LIMIT_SATELLITE_RESTORE) || defined(RESTORE_THEN_SYNC)
    :: atomic { s == 0 && disk[0] > 0 ->
                pick(e, 1, disk[0]); row[0] = e; disk[0] = e; e = 0;
                at = (at == 0 -> NOBODY : at);
#ifdef RESTORE_THEN_SYNC        /* closed until a new request is answered */
                row[0] = 0; disk[0] = 0; oldest[0] = epoch
#endif
              }
#endif
#ifdef LIMIT_CLONE              /* a copy of satellite 0 votes in its name */
    :: d_step { s == 0 -> sent[0] = epoch }
#endif
    od
}

#ifdef BUG_WORKER_CACHE
#define ROW(s) (s == 0 -> cache : row[s])
#else
#define ROW(s) row[s]
#endif

/* A read starts, pins a version once the gate is open, and answers later. */
proctype Client() {
    byte pinned, floor;
end:
    do
    :: atomic { pick(at, 0, CENTRAL); floor = current[epoch] }
       if
       :: d_step { at == CENTRAL -> pinned = current[epoch] }
       :: d_step { at < SATS && OPEN(ROW(at)) ->
                   pinned = current[ROW(at)];
#ifndef LIMIT_EVICTED
                   exempt = (status[id[at]] == EVICTED)
#endif
                 }
       :: d_step { at == NOBODY || (at < SATS && !OPEN(ROW(at))) ->  /* 503 */
                   at = NOBODY }
       fi;
       d_step {
           if
           :: at != NOBODY && !exempt ->
              assert(pinned >= seen);             /* never backwards */
#ifdef STRICT
              assert(pinned >= floor);            /* the commit is the switch */
              assert(pinned <= current[epoch]);    /* only what was committed */
#endif
#ifdef WITNESS  /* must fail: the model does get this far */
              assert(!(pinned == COMMITS && attempts == ATTEMPTS && at == 2 &&
                       status[1] == EVICTED && row[1] == epoch));
#endif
              seen = pinned
           :: else
           fi;
           at = NOBODY; pinned = 0; floor = 0; exempt = 0
       }
    od
}

init {
    atomic {
        id[1] = 1; id[2] = 2;
        status[0] = MEMBER; status[1] = MEMBER; oldest[0] = 1; oldest[1] = 1;
        store(0, 1); store(1, 1);
        run Coordinator(); run Client();
        run Handler(0); run Handler(1); run Handler(2); run Handler(3);
        run Satellite(0); run Satellite(1); run Satellite(2)
    }
}
