/*
 * A model of the link protocol, for the model checker Spin. tests/model/run checks it.
 *
 * It follows include/halocline/detail/: link/protocol.hpp describes the protocol, list_tasks below is
 * ExchangeLaunch::assign, and list_steps and `block` are exchange_kernel. With FUSED, each rank may also
 * launch a fused exchange, anew each time: list_fused_steps is step/fused_roles.cuh with
 * link/fused_epochs.cuh. Change them together.
 *
 * Each rank has a user, who works on the arrays and launches an exchange, for ever, and a kernel of one or
 * two blocks that run independently. A piece is what one task of the sender hands to one task of the
 * receiver. Spin tries every delivery for each piece, and every order of the steps, and checks that
 *
 *   - each exchange delivers exactly that exchange's data, into the array that the user gave;
 *   - nothing is written to an array while the user holds it, or over data that has not been read;
 *   - there is no deadlock. Every wait blocks, so Spin reports one as an invalid end state.
 *
 * Limits:
 *   - Memory is sequentially consistent: a store is seen by all at once, in program order. The model says
 *     nothing about whether the kernel's fences and its acquire and release orders are strong enough.
 *   - The threads of a block act as one, in the order of the tasks. All blocks are resident, and a kernel
 *     touches memory only after the kernel before it has ended.
 *   - A piece is one word or one packet, and there are at most three ranks and four pieces.
 *   - Set-up, tear-down, local copies and the watchdog's cancellation are left out.
 */

/* The kernel counts modulo 2^32. 8 is the least power of two at which the protocol works. */
#ifndef MODULUS
#define MODULUS 8
#endif
#define wrapped(x) (((x) + MODULUS) % MODULUS)

/* The sender and the receiver of each piece. */
#if defined(ONE_WAY)
#define RANKS 2
#define PIECES 3
#define sender(p) 0
#define receiver(p) 1
#elif defined(TWO_WAY)
#define RANKS 2
#define PIECES 4
#define sender(p) ((p) / 2)
#define receiver(p) (1 - (p) / 2)
#elif defined(CHAIN)
#define RANKS 3
#define PIECES 2
#define sender(p) (p)
#define receiver(p) ((p) + 1)
#elif defined(TWO_SENDERS)
#define RANKS 3
#define PIECES 2
#define sender(p) (p)
#define receiver(p) 2
#else
#error "Define ONE_WAY, TWO_WAY, CHAIN or TWO_SENDERS"
#endif
#define MOST_BLOCKS 2

/* The blocks of a fused exchange follow those of the exchange kernel. */
#define SENDER MOST_BLOCKS
#define LEADER (MOST_BLOCKS + 1)
#define RECEIVER (MOST_BLOCKS + 2)
#ifdef FUSED
#define ALL_BLOCKS (MOST_BLOCKS + 3)
#else
#define ALL_BLOCKS MOST_BLOCKS
#endif

/* enum Delivery */
#define DIRECT 0
#define DIRECT_IF_ANNOUNCED 1
#define BUFFERED 2
#define PACKETS 3

/* The signed difference is not negative. The macros WITHOUT_... break the protocol, to test the model. */
#ifdef WITHOUT_SIGNED_DIFFERENCE
#define reached(word, target) ((word) >= (target))
#else
#define reached(word, target) (wrapped((word) - (target)) < MODULUS / 2)
#endif

#if defined(WITHOUT_REUSE_GUARD)
#define guarded(p) (delivery[p] < BUFFERED)
#elif defined(WITHOUT_DIRECT_GUARD)
#define guarded(p) (delivery[p] >= BUFFERED)
#else
#define guarded(p) true
#endif

/* The steps of a block. Other blocks and the users may run between any two. */
#define ANNOUNCE 1
#define AWAIT_RECEIVER 2
#define SEND_PACKET 3
#define SEND_COPY 4
#define RAISE_FLAG 5
#define AWAIT_FLAG 6
#define UNPACK 7
#define RECEIVE_PACKET 8
#define AWAIT_SENDER 9
#define SEND_IF_ASKED 10
#define MOST_STEPS 8

/* Set-up. It does not change once the ranks run. */
byte delivery[PIECES];
byte linked_blocks[RANKS];
bit may_change_arrays[RANKS];
byte fused_blocks[RANKS]; /* one bit for each that has steps */
byte steps[RANKS * ALL_BLOCKS * MOST_STEPS]; /* kind * PIECES + piece; 0 ends a block's list */
#define step(n) steps[(rank * ALL_BLOCKS + b) * MOST_STEPS + (n)]

/* What ranks write to each other. All starts as zero, as the inbox does. */
byte announcements[RANKS * RANKS];
#define announcement(p) announcements[sender(p) * RANKS + receiver(p)]
byte flag[PIECES];
typedef Slot {
  byte data[2]; /* a packet has two halves; buffered data uses the first */
  byte mark[2]  /* the epoch in each half of a packet */
};
Slot inbox[2 * PIECES];
#define slot(p) inbox[2 * (p) + epoch % 2]

/* A launch. */
bit direct[RANKS];
byte running[RANKS]; /* one bit for each block that has not ended */

/*
 * The user's side. Data differs by piece and by exchange. Whoever reads it leaves NOTHING behind, so data
 * from a whole turn of the epoch ago cannot pass for new.
 */
#define NOTHING 0
#define payload(p, rank) (1 + (p) + PIECES * exchange[rank])
byte exchange[RANKS];
#define epoch wrapped(exchange[rank] + 1)
byte ghost[PIECES];

/* Which array the user has given to the exchange for each piece. The user holds all others. */
#define NO_ARRAY 0
#define PLANNED_ARRAY 1
#define OTHER_ARRAY 2
byte lent[PIECES];

#define piece (step(done) % PIECES)

inline write_array(array, value) {
  assert(lent[piece] == array);
  assert(ghost[piece] == NOTHING);
  ghost[piece] = value
}

inline write_inbox(half) {
  assert(slot(piece).data[half] == NOTHING);
  slot(piece).data[half] = payload(piece, rank)
}

#define launched (running[rank] & (1 << b))
#define at(kind) (launched && step(done) / PIECES == kind)
#define given_array (direct[rank] -> PLANNED_ARRAY : OTHER_ARRAY)
#define needed wrapped(2 * (delivery[piece] < BUFFERED -> epoch : wrapped(epoch - 1)))

inline next_step() {
  done++;
  if
  :: step(done) == 0 -> done = 0; running[rank] = running[rank] & ~(1 << b)
  :: else
  fi
}

/* The halves of a packet land separately, in either order. */
inline send_half(half) {
  at(SEND_PACKET) && !moved[half];
  write_inbox(half);
  slot(piece).mark[half] = epoch;
  if
  :: moved[1 - half] -> moved[1 - half] = false; next_step()
  :: else -> moved[half] = true
  fi
}

/*
 * The kernel polls until both halves show the epoch. Here each half is awaited in turn. That hides nothing,
 * because write_inbox fails if a half changes before the packet has been unpacked.
 */
inline receive_half(half) {
  at(RECEIVE_PACKET) && !moved[half] && slot(piece).mark[half] == epoch;
  assert(slot(piece).data[half] == payload(piece, rank));
  if
  :: moved[1 - half] ->
     write_array(given_array, slot(piece).data[half]);
     slot(piece).data[0] = NOTHING;
     slot(piece).data[1] = NOTHING;
     moved[1 - half] = false;
     next_step()
  :: else -> moved[half] = true
  fi
}

proctype block(byte rank; byte b) {
  byte done;
  bit allowed, moved[2];
  do
  :: d_step { at(ANNOUNCE); announcement(piece) = wrapped(2 * epoch + direct[rank]); next_step() }
  :: d_step {
       at(AWAIT_RECEIVER) && (!guarded(piece) || reached(announcement(piece), needed));
       allowed = delivery[piece] == DIRECT_IF_ANNOUNCED && announcement(piece) % 2 == 1;
       next_step()
     }
  :: d_step { send_half(0) }
  :: d_step { send_half(1) }
  :: d_step {
       at(SEND_COPY);
       if
       :: delivery[piece] == DIRECT || allowed -> write_array(PLANNED_ARRAY, payload(piece, rank))
       :: else -> write_inbox(0)
       fi;
       allowed = false;
       next_step()
     }
  :: d_step { at(RAISE_FLAG); flag[piece] = epoch; next_step() }
  :: d_step { at(AWAIT_FLAG) && reached(flag[piece], epoch); next_step() }
  :: d_step {
       at(UNPACK);
       if
       :: delivery[piece] == DIRECT_IF_ANNOUNCED && direct[rank] /* the task lies before unpack_begin */
       :: else -> write_array(given_array, slot(piece).data[0]); slot(piece).data[0] = NOTHING
       fi;
       next_step()
     }
  :: d_step { receive_half(0) }
  :: d_step { receive_half(1) }
  :: d_step { at(AWAIT_SENDER) && !(running[rank] & (1 << SENDER)); next_step() }
  :: d_step {
       at(SEND_IF_ASKED) && reached(announcement(piece), needed);
       if
       :: announcement(piece) % 2 == 1 -> write_array(PLANNED_ARRAY, payload(piece, rank)); slot(piece).data[0] = NOTHING
       :: else
       fi;
       next_step()
     }
  od
}

/* In the two-way model every link is guarded by its data. In the others none is, and a rank has one receiver. */
#if defined(TWO_WAY) || defined(WITHOUT_GATE)
#define gate_is_open(p) true
#else
#define gate_is_open(p) (sender(p) != rank || reached(announcement(p), wrapped(2 * wrapped(epoch - 1))))
#endif

proctype user(byte rank) {
  byte p;
  bit fused;
  do
  :: atomic {
       /* The user may pass other arrays than at set-up, anew in each exchange. */
       if
       :: direct[rank] = 1
       :: may_change_arrays[rank] -> direct[rank] = 0
#ifdef FUSED
       :: gate_is_open(0) && gate_is_open(1) -> fused = 1
#endif
       fi;
       for (p : 0 .. PIECES - 1) {
         if
         :: receiver(p) == rank -> lent[p] = (direct[rank] || delivery[p] == DIRECT -> PLANNED_ARRAY : OTHER_ARRAY)
         :: else
         fi
       };
       p = 0;
       running[rank] = (fused -> fused_blocks[rank] : (1 << linked_blocks[rank]) - 1);
       fused = 0
     };
     /* The kernel has ended. The user takes the arrays back, reads them, and computes the next data. */
     atomic {
       running[rank] == 0;
       for (p : 0 .. PIECES - 1) {
         if
         :: receiver(p) == rank ->
            assert(ghost[p] == payload(p, rank));
            ghost[p] = NOTHING;
            lent[p] = NO_ARRAY
         :: else
         fi
       };
       p = 0;
       direct[rank] = 0;
       exchange[rank] = wrapped(exchange[rank] + 1)
     }
  od
}

inline add_tasks(condition) {
  for (p : 0 .. PIECES - 1) {
    if
    :: condition -> tasks[count] = p; count++
    :: else
    fi
  }
}

inline list_tasks() {
  count = 0;
  add_tasks(sender(p) == rank);
  add_tasks(receiver(p) == rank && delivery[p] == DIRECT);
  add_tasks(receiver(p) == rank && delivery[p] == DIRECT_IF_ANNOUNCED);
  add_tasks(receiver(p) == rank && delivery[p] == BUFFERED);
  add_tasks(receiver(p) == rank && delivery[p] == PACKETS);
  linked_blocks[rank] = (count < MOST_BLOCKS -> count : MOST_BLOCKS)
}

inline add_step(kind) {
  assert(listed + 1 < MOST_STEPS);
  step(listed) = kind * PIECES + p;
  listed++
}

/* Block b does the tasks b, b + linked_blocks, ... This adds a step for each that meets `condition`. */
inline add_steps(condition, kind) {
  for (t : 0 .. count - 1) {
    p = tasks[t];
    if
    :: t % linked_blocks[rank] == b && condition ->
       if
       :: kind == AWAIT_RECEIVER -> add_step(kind); add_step((delivery[p] == PACKETS -> SEND_PACKET : SEND_COPY))
       :: else -> add_step(kind)
       fi
    :: else
    fi
  }
}

#define continues_link(p) (p > 0 && sender(p) == sender(p - 1) && receiver(p) == receiver(p - 1))

inline list_steps() {
  listed = 0;
  for (p : 0 .. PIECES - 1) {
    if
    :: b == 0 && receiver(p) == rank && !continues_link(p) -> add_step(ANNOUNCE)
    :: else
    fi
  };
  add_steps(sender(p) == rank, AWAIT_RECEIVER);
  add_steps(sender(p) == rank && delivery[p] != PACKETS, RAISE_FLAG);
  add_steps(receiver(p) == rank && delivery[p] != PACKETS, AWAIT_FLAG);
  add_steps(receiver(p) == rank && (delivery[p] == DIRECT_IF_ANNOUNCED || delivery[p] == BUFFERED), UNPACK);
  add_steps(receiver(p) == rank && delivery[p] == PACKETS, RECEIVE_PACKET)
}

inline add_for_pieces(condition, kind) {
  for (p : 0 .. PIECES - 1) {
    if
    :: condition -> add_step(kind)
    :: else
    fi
  }
}

inline list_fused_steps() {
  listed = 0;
  if
  :: b == SENDER -> add_for_pieces(sender(p) == rank, (delivery[p] == PACKETS -> SEND_PACKET : SEND_COPY))
  :: b == LEADER ->
     add_for_pieces(receiver(p) == rank && !continues_link(p), ANNOUNCE);
     add_for_pieces(sender(p) == rank && !continues_link(p), AWAIT_SENDER);
     add_for_pieces(sender(p) == rank && delivery[p] == BUFFERED, RAISE_FLAG);
#ifndef WITHOUT_SEND_IF_ASKED
     add_for_pieces(sender(p) == rank && delivery[p] == DIRECT_IF_ANNOUNCED, SEND_IF_ASKED);
#endif
     add_for_pieces(sender(p) == rank && delivery[p] == DIRECT_IF_ANNOUNCED, RAISE_FLAG)
  :: b == RECEIVER ->
     add_for_pieces(receiver(p) == rank && delivery[p] != PACKETS, AWAIT_FLAG);
     add_for_pieces(receiver(p) == rank, (delivery[p] == PACKETS -> RECEIVE_PACKET : UNPACK))
  fi;
  fused_blocks[rank] = fused_blocks[rank] | ((listed > 0) << b)
}

/* The sender chooses packets for a whole link. The receiver chooses among the others for each piece. */
inline choose_delivery() {
#ifdef ONLY_DELIVERY
  delivery[p] = ONLY_DELIVERY;
#else
  if
  :: !continues_link(p) || delivery[p - 1] == PACKETS -> delivery[p] = PACKETS
  :: !continues_link(p) || delivery[p - 1] != PACKETS ->
     if
#ifndef FUSED /* it is for halos, whose arrays may always change */
     :: delivery[p] = DIRECT
#endif
     :: delivery[p] = DIRECT_IF_ANNOUNCED
     :: delivery[p] = BUFFERED
     fi
  fi;
#endif
  may_change_arrays[receiver(p)] = may_change_arrays[receiver(p)] || delivery[p] == DIRECT_IF_ANNOUNCED
}

init {
  byte rank, b, p, t, tasks[PIECES], count, listed;
  atomic {
    for (p : 0 .. PIECES - 1) {
      choose_delivery()
    };
    for (rank : 0 .. RANKS - 1) {
      list_tasks();
      run user(rank);
      for (b : 0 .. linked_blocks[rank] - 1) {
        list_steps();
        run block(rank, b)
      };
      for (b : MOST_BLOCKS .. ALL_BLOCKS - 1) {
        list_fused_steps();
        run block(rank, b)
      }
    }
  }
}
