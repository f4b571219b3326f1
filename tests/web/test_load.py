from benchmarks.serve_load import mix_until_killed, published_set, stored_notes


def test_twenty_clients_see_no_failure_and_a_kill_loses_no_acknowledged_decision(indexed, serve):
    server = serve()
    with server.client() as client:
        review = published_set(client)
    load = mix_until_killed(server, review, clients=20, seconds=4)
    assert (set(load.statuses), load.dropped) == ({200}, 0)
    assert load.acknowledged
    with serve().client() as client:
        assert load.acknowledged <= stored_notes(client, review)
