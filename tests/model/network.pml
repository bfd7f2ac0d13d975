/* The protocol of include/halocline/detail/link/parcel.hpp, between two ranks over a network that reorders.
 *
 * A put reads its outbox at any time after it was posted, and puts arrive in any order. A signal arrives at any time
 * after all puts that were posted before it. A word of data is the number of its epoch.
 *
 *   ONE_WAY         rank 1 has no data, and sends only its token
 *   WEAK_SIGNALS    a fault: a signal follows only its own put
 *   WITHOUT_TOKEN   a fault: rank 0 does not wait for a rank that has no data
 *   ONE_HALF        a fault: even and odd epochs share their memory
 */
#define EPOCHS 4
#define PARCELS 2
#define POSTS (EPOCHS * PARCELS)

#ifdef ONE_WAY
#define has_data(rank) (rank == 0)
#else
#define has_data(rank) true
#endif
#define parcels_of(rank) (has_data(rank) -> PARCELS : 1)

#ifdef ONE_HALF
#define place(epoch, parcel) (parcel)
#else
#define place(epoch, parcel) ((epoch) % 2 * PARCELS + (parcel))
#endif

typedef Rank {
  byte outbox[2 * PARCELS];
  byte inbox[2 * PARCELS];
  byte flag[PARCELS];
  /* What is on its way from this rank, by epoch and parcel. */
  bool put[POSTS];
  bool signal[POSTS];
  bool has_ended
};
Rank ranks[2];

#define own ranks[rank]
#define other ranks[1 - rank]
#define post(epoch, parcel) (((epoch) - 1) * PARCELS + (parcel))

/* The parcels of one epoch are packed by different blocks, and so are posted in either order. */
proctype kernel(byte rank) {
  byte epoch, parcel, first, count;
  for (epoch : 1 .. EPOCHS) {
    if
    :: first = 0
    :: first = parcels_of(rank) - 1
    fi;
    for (count : 0 .. parcels_of(rank) - 1) {
      parcel = (first + count) % parcels_of(rank);
      own.outbox[place(epoch, parcel)] = epoch;
      atomic {
        own.put[post(epoch, parcel)] = has_data(rank);
        own.signal[post(epoch, parcel)] = true
      }
    }
    first = 0;
    for (parcel : 0 .. parcels_of(1 - rank) - 1) {
#ifdef WITHOUT_TOKEN
      !has_data(1 - rank) || own.flag[parcel] >= epoch;
#else
      own.flag[parcel] >= epoch;
#endif
      assert(!has_data(1 - rank) || own.inbox[place(epoch, parcel)] == epoch)
    }
  }
  own.has_ended = true
}

/* Within an epoch the order of the posts is not recorded, so a signal waits only for the earlier epochs and for its
 * own put. That allows more than NCCL does. */
#ifdef WEAK_SIGNALS
#define may_signal(i) (!own.put[i])
#else
#define is_clear(j, i) (j / PARCELS >= i / PARCELS || !own.put[j])
#define may_signal(i) (!own.put[i] && is_clear(0, i) && is_clear(1, i) && is_clear(2, i) && is_clear(3, i) && \
                       is_clear(4, i) && is_clear(5, i))
#endif

/* Memory whose rank has ended may serve another plan. */
#define deliver(i) \
  :: d_step { own.put[i] -> assert(!other.has_ended); own.put[i] = false; \
              other.inbox[place(i / PARCELS + 1, i % PARCELS)] = own.outbox[place(i / PARCELS + 1, i % PARCELS)] } \
  :: d_step { own.signal[i] && may_signal(i) -> assert(!other.has_ended); own.signal[i] = false; \
              other.flag[i % PARCELS]++ }

proctype network(byte rank) {
end:
  do
  deliver(0) deliver(1) deliver(2) deliver(3) deliver(4) deliver(5) deliver(6) deliver(7)
  od
}

init {
  atomic { run kernel(0); run kernel(1); run network(0); run network(1) }
}
