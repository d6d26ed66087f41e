/* SPDX-License-Identifier: MIT */
/*
 * The programs on the root cgroup's sockets. Each returns 1, which lets everything pass. They use
 * the committed generation, not their own, so an upgrade can swap the program behind a link at any
 * moment, and no packet is missed or counted twice.
 */
#pragma once

#include "cgroup/slots.h"

/* Returns the committed generation, or 0 if packets are not counted. */
static __always_inline __u64 net_generation(void)
{
	const struct control *commit = array_at(&control, 0);

	return commit && commit->meta.config.net ? committed_generation(commit) : 0;
}

static __always_inline struct perfpin_net *net_of(__u32 index)
{
	struct perfpin_cgroup_slot *slot = array_at(&cgroups, index);

	return slot && index ? &slot->own.net : NULL;
}

static long descend_to_socket(__u32 level, struct descent *descent)
{
	return descend(descent, bpf_skb_ancestor_cgroup_id(descent->from, (int)level));
}

/* The adds are atomic because softirqs can interrupt this, and other CPUs share the slot. */
static __always_inline int count_packet(struct __sk_buff *skb, bool received)
{
	__u64 generation = net_generation();
	struct perfpin_net *net;

	if (!generation)
		return 1;
	net = net_of(slot_to_charge(bpf_skb_cgroup_id(skb), generation, descend_to_socket, skb));
	if (net) {
		atomic_add(received ? &net->rx_bytes : &net->tx_bytes, skb->len);
		atomic_add(received ? &net->rx_packets : &net->tx_packets, skb->gso_segs ?: 1);
	}
	return 1;
}

SEC("cgroup_skb/ingress")
int perfpin_rx(struct __sk_buff *skb)
{
	return count_packet(skb, true);
}

SEC("cgroup_skb/egress")
int perfpin_tx(struct __sk_buff *skb)
{
	return count_packet(skb, false);
}

SEC("sockops")
int perfpin_connect(struct bpf_sock_ops *ops)
{
	bool opened = ops->op == BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB;
	__u64 generation = net_generation();
	const struct cgroup *cgroup;
	struct perfpin_net *net;
	const struct sock *sock;
	struct bpf_sock *sk;

	if (!generation || (!opened && ops->op != BPF_SOCK_OPS_PASSIVE_ESTABLISHED_CB))
		return 1;
	sk = ops->sk;
	sock = sk ? (void *)bpf_skc_to_tcp_sock(sk) : NULL;
	if (!sock)
		return 1;
	cgroup = BPF_CORE_READ(sock, sk_cgrp_data.cgroup);
	net = net_of(slot_of_cgroup(cgroup, BPF_CORE_READ(cgroup, kn, id), generation));
	if (net)
		atomic_add(opened ? &net->opened : &net->accepted, 1);
	return 1;
}
