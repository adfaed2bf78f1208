def unfinished_calls(db):
    return db.execute("""
        SELECT call.text, agent.text
        FROM events AS call
        JOIN events AS agent ON agent.run_id = call.root_id AND agent.phase = 'start'
        WHERE call.kind = 'tool'
          AND call.run_id NOT IN (SELECT run_id FROM events WHERE phase != 'start')
        ORDER BY call.id""").fetchall()
