asyncapi: 3.0.0
info:
  title: boardwatch
  version: '1'
  description: >-
    The MQTT topics of one board, from the daemon's side. Fields, types and codes may be added, so
    ignore those that you do not know. Lengths are in millimetres. mqtt.md, operator.md and robot.md explain them.
  license: { name: MIT }
defaultContentType: application/json
servers:
  embedded: { host: '127.0.0.1:1883', protocol: mqtt, protocolVersion: 3.1.1 }

channels:
  availability:
    address: boardwatch/{board}/availability
    description: Whether the daemon is connected. `offline` is also its will.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { availability: { contentType: text/plain, payload: { $ref: '#/components/schemas/availability' } } }
  status:
    address: boardwatch/{board}/status
    description: What the board is doing, and what is wrong.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { status: { payload: { $ref: '#/components/schemas/status' } } }
  position:
    address: boardwatch/{board}/position
    description: The best belief now.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { position: { payload: { $ref: '#/components/schemas/position' } } }
  move:
    address: boardwatch/{board}/move
    description: One ply. A robot may act on one that is `seen` and not `late`.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { move: { payload: { $ref: '#/components/schemas/move' } } }
  event:
    address: boardwatch/{board}/event
    description: Anything else that happens to a game.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { event: { payload: { $ref: '#/components/schemas/event' } } }
  pgn:
    address: boardwatch/{board}/pgn
    description: The game so far.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { pgn: { contentType: text/plain, payload: { $ref: '#/components/schemas/pgn' } } }
  pieces:
    address: boardwatch/{board}/pieces
    description: Where each piece stood when the board was last at rest.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { pieces: { payload: { $ref: '#/components/schemas/pieces' } } }
  workspace:
    address: boardwatch/{board}/workspace
    description: The permit for an arm to start. It is never queued or replayed.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { workspace: { payload: { $ref: '#/components/schemas/workspace' } } }
  opponent:
    address: boardwatch/{board}/opponent
    description: The state of a game against an engine or on Lichess, and the move to make on the board.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { opponent: { payload: { $ref: '#/components/schemas/opponent' } } }
  command:
    address: boardwatch/{board}/command
    description: A command to the board. A retained one is refused.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { command: { payload: { $ref: '#/components/schemas/command' } } }
  reply:
    address: boardwatch/{board}/reply
    description: The answer to a command.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { reply: { payload: { $ref: '#/components/schemas/reply' } } }
  claim:
    address: boardwatch/{board}/claim
    description: >-
      The daemon that holds the board's id. An empty payload clears it on a clean stop. It is also sent unretained, at
      QoS 0, in answer to `claim_query`.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { claim: { payload: { $ref: '#/components/schemas/claim' } } }
  claim_query:
    address: boardwatch/{board}/claim_query
    description: Asks the holder of the board's id to publish its claim. The payload may be padded with spaces.
    parameters: { board: { $ref: '#/components/parameters/board' } }
    messages: { claim_query: { payload: { $ref: '#/components/schemas/claim_query' } } }

operations:
  availability: { action: send, channel: { $ref: '#/channels/availability' }, bindings: { mqtt: { qos: 1, retain: true } } }
  status: { action: send, channel: { $ref: '#/channels/status' }, bindings: { mqtt: { qos: 1, retain: true } } }
  position: { action: send, channel: { $ref: '#/channels/position' }, bindings: { mqtt: { qos: 1, retain: true } } }
  move: { action: send, channel: { $ref: '#/channels/move' }, bindings: { mqtt: { qos: 1, retain: false } } }
  event: { action: send, channel: { $ref: '#/channels/event' }, bindings: { mqtt: { qos: 1, retain: false } } }
  pgn: { action: send, channel: { $ref: '#/channels/pgn' }, bindings: { mqtt: { qos: 1, retain: true } } }
  pieces: { action: send, channel: { $ref: '#/channels/pieces' }, bindings: { mqtt: { qos: 1, retain: true } } }
  workspace: { action: send, channel: { $ref: '#/channels/workspace' }, bindings: { mqtt: { qos: 0, retain: false } } }
  opponent: { action: send, channel: { $ref: '#/channels/opponent' }, bindings: { mqtt: { qos: 1, retain: true } } }
  command: { action: receive, channel: { $ref: '#/channels/command' }, bindings: { mqtt: { qos: 1, retain: false } } }
  reply: { action: send, channel: { $ref: '#/channels/reply' }, bindings: { mqtt: { qos: 1, retain: false } } }
  claim: { action: send, channel: { $ref: '#/channels/claim' }, bindings: { mqtt: { qos: 1, retain: true } } }
  claim_query: { action: receive, channel: { $ref: '#/channels/claim_query' }, bindings: { mqtt: { qos: 0, retain: false } } }

components:
  parameters:
    board: { description: The board's id. }
  schemas:
    availability: { type: string, enum: [online, offline] }
    pgn: { type: string, pattern: '^\[Event ' }

    status:
      type: object
      required: [v, state, provider, provider_reason, problems]
      properties:
        v: { $ref: '#/components/schemas/v' }
        state: { enum: [starting, no_camera, no_board, waiting, playing, out_of_sync, paused, finished] }
        game: { $ref: '#/components/schemas/game' }
        provider: { enum: ['', tensorrt, cuda, cpu] }
        provider_reason: { type: string }
        calibration: { enum: [found, cached, given] }
        arm: { $ref: '#/components/schemas/armState' }
        occupancy_only: { const: true, description: 'present if the pieces all look alike, so that no type is checked' }
        problems:
          type: array
          items:
            type: object
            required: [code, message]
            properties: { code: { type: string }, message: { type: string } }

    position:
      type: object
      required: [v, game, time, seq, late, ply, fen, last_move, confidence, in_sync]
      properties:
        v: { $ref: '#/components/schemas/v' }
        game: { $ref: '#/components/schemas/game' }
        time: { $ref: '#/components/schemas/time' }
        seq: { $ref: '#/components/schemas/seq' }
        late: { $ref: '#/components/schemas/late' }
        ply: { $ref: '#/components/schemas/ply' }
        fen: { $ref: '#/components/schemas/fen' }
        last_move: { oneOf: [{ $ref: '#/components/schemas/uci' }, { type: 'null' }] }
        confidence: { type: number, minimum: 0, maximum: 1 }
        in_sync: { type: boolean }
        clock: { $ref: '#/components/schemas/clock' }
        claims: { type: array, items: { enum: [threefold_repetition, fifty_moves] } }

    move:
      type: object
      required: [v, game, time, seq, late, ply, uci, san, fen, origin, elapsed_ms]
      properties:
        v: { $ref: '#/components/schemas/v' }
        game: { $ref: '#/components/schemas/game' }
        time: { $ref: '#/components/schemas/time' }
        seq: { $ref: '#/components/schemas/seq' }
        late: { $ref: '#/components/schemas/late' }
        ply: { $ref: '#/components/schemas/ply' }
        uci: { $ref: '#/components/schemas/uci' }
        san: { type: string }
        fen: { $ref: '#/components/schemas/fen' }
        origin: { enum: [seen, inferred, operator] }
        doubt: { $ref: '#/components/schemas/doubt' }
        elapsed_ms: { type: integer, minimum: 0 }
        variation: { type: boolean }

    event:
      type: object
      required: [v, game, time, seq, late, ply, type, fen]
      properties:
        v: { $ref: '#/components/schemas/v' }
        game: { $ref: '#/components/schemas/game' }
        time: { $ref: '#/components/schemas/time' }
        seq: { $ref: '#/components/schemas/seq' }
        late: { $ref: '#/components/schemas/late' }
        ply: { $ref: '#/components/schemas/ply' }
        type:
          enum: [game_started, takeback, correction, illegal, out_of_sync, in_sync, draw_claimable, variation,
                 variation_kept, position_confirmed, players, clock, move_done, game_over, game_reopened]
        fen: { $ref: '#/components/schemas/fen' }
        origin: { const: operator }
        doubt: { $ref: '#/components/schemas/doubt' }
        continues: { $ref: '#/components/schemas/game' }
        retracted: { $ref: '#/components/schemas/moves' }
        replacement: { $ref: '#/components/schemas/moves' }
        start_fen: { $ref: '#/components/schemas/fen' }
        clock: { $ref: '#/components/schemas/clock' }
        main_line: { $ref: '#/components/schemas/moves' }
        squares: { $ref: '#/components/schemas/squares' }
        result: { enum: [1-0, 0-1, 1/2-1/2] }
        reason:
          enum: [checkmate, stalemate, insufficient_material, fivefold_repetition, seventy_five_moves, kings, operator,
                 threefold_repetition, fifty_moves]
        white: { type: string }
        black: { type: string }
        event: { type: string }
        round: { type: string }

    pieces:
      type: object
      required: [v, game, time, seq, late, ply, in_sync, square_mm, arm, pieces, toppled]
      properties:
        v: { $ref: '#/components/schemas/v' }
        game: { $ref: '#/components/schemas/game' }
        time: { $ref: '#/components/schemas/time' }
        seq: { $ref: '#/components/schemas/seq' }
        late: { $ref: '#/components/schemas/late' }
        ply: { $ref: '#/components/schemas/ply' }
        in_sync: { type: boolean }
        square_mm: { type: number }
        arm: { $ref: '#/components/schemas/armState' }
        pieces: { type: array, items: { allOf: [{ $ref: '#/components/schemas/location' }, { required: [square, piece, height] }] } }
        toppled: { $ref: '#/components/schemas/squares' }
        graveyard: { type: array, items: { allOf: [{ $ref: '#/components/schemas/location' }, { required: [slot] }] } }

    workspace:
      type: object
      required: [v, time, clear, valid_ms]
      properties:
        v: { $ref: '#/components/schemas/v' }
        time: { $ref: '#/components/schemas/time' }
        clear: { type: boolean }
        valid_ms: { type: integer, minimum: 1, description: Counted from receipt. }
        reason: { enum: [obstructed, moving, no_frames, frozen, no_board, arm_calibration] }

    opponent:
      type: object
      required: [v, state, available, ply]
      properties:
        v: { $ref: '#/components/schemas/v' }
        state: { enum: [none, connecting, setting_up, player_turn, confirm_move, thinking, move_pending, correction, finished] }
        available: { type: array, items: { type: string } }
        name: { type: string }
        colour: { enum: [white, black], description: The player's side. }
        game: { $ref: '#/components/schemas/game' }
        ply: { $ref: '#/components/schemas/ply' }
        move:
          type: object
          required: [ply, uci, san, fen]
          properties:
            ply: { $ref: '#/components/schemas/ply' }
            uci: { $ref: '#/components/schemas/uci' }
            san: { type: string }
            fen: { $ref: '#/components/schemas/fen' }
        plan:
          type: object
          properties:
            lift_mm: { $ref: '#/components/schemas/reply/properties/lift_mm' }
            steps: { $ref: '#/components/schemas/reply/properties/steps' }
            paths: { $ref: '#/components/schemas/reply/properties/paths' }
        squares: { $ref: '#/components/schemas/squares' }
        target_fen: { $ref: '#/components/schemas/fen' }
        result: { enum: [1-0, 0-1, 1/2-1/2] }
        error: { type: string }
        online:
          type: object
          required: [id, status]
          properties:
            id: { type: string }
            status: { type: string }
            clock: { $ref: '#/components/schemas/clock' }
            draw_offered: { type: boolean }
            takeback_offered: { type: boolean }
            opponent_gone: { type: boolean }

    clock:
      type: object
      required: [white_ms, black_ms, time]
      properties:
        white_ms: { type: integer }
        black_ms: { type: integer }
        running: { enum: [white, black] }
        time: { $ref: '#/components/schemas/time' }
        control: { $ref: '#/components/schemas/timeControl' }

    timeControl:
      type: object
      properties:
        initial_seconds: { type: integer, minimum: 0, maximum: 86400 }
        increment_seconds: { type: integer, minimum: 0, maximum: 3600 }
        delay_seconds: { type: integer, minimum: 0, maximum: 3600 }
        lever: { type: boolean }

    command:
      type: object
      description: A field that the type does not take is refused.
      required: [type]
      properties:
        type:
          enum: [new_game, set_position, undo, force_move, replace_move, replace_moves, keep_variation, set_players, set_result,
                 pause, resume, recalibrate, set_corners, turn_board, move_done, plan, expect, calibrate_arm, set_graveyard,
                 set_clock, start_opponent, stop_opponent, opponent_action, delay_spectators,
                 simulate]
        v: { $ref: '#/components/schemas/v' }
        id: { $ref: '#/components/schemas/id' }
        game: { type: string, description: A precondition. }
        ply: { type: integer, description: A precondition. }
        fen: { type: string, description: 'new_game, set_position; plan, expect and simulate need only its first field.' }
        from_board: { type: boolean, description: 'new_game, start_opponent' }
        control: { $ref: '#/components/schemas/timeControl' }
        white_ms: { type: integer, minimum: 0, description: set_clock }
        black_ms: { type: integer, minimum: 0, description: set_clock }
        running: { enum: [white, black, none], description: set_clock }
        opponent: { type: string, description: 'start_opponent: one of `available`' }
        colour: { enum: [white, black, random], description: "start_opponent: the player's side" }
        strength: { type: integer, minimum: 1, maximum: 8, description: start_opponent }
        plan: { enum: [steps, paths], description: start_opponent }
        mode: { enum: [ai, seek, challenge, accept, resume], description: start_opponent on Lichess }
        user: { type: string, description: start_opponent on Lichess }
        minutes: { type: integer, minimum: 0, description: start_opponent }
        increment_seconds: { type: integer, minimum: 0, description: start_opponent }
        rated: { type: boolean, description: start_opponent on Lichess }
        action:
          enum: [resign, confirm_move, draw, decline_draw, takeback, decline_takeback, claim_victory,
                 pick, place, slide, park, move, put, set_up, inject, get_state]
          description: 'opponent_action up to claim_victory; the rest are for simulate, only on a virtual board.'
        turn: { enum: [white, black], description: new_game }
        plies: { type: integer, minimum: 1, description: undo }
        move: { type: string, description: 'force_move, replace_move, plan, expect, simulate: UCI or SAN.' }
        at: { type: integer, description: replace_move }
        moves: { type: string, description: 'replace_moves: PGN, or moves in SAN or UCI with optional numbers.' }
        from: { type: integer, minimum: 1, description: 'replace_moves: the first ply to replace.' }
        to: { type: integer, minimum: 0, description: 'replace_moves: the last ply to replace.' }
        prepend: { type: boolean, description: 'replace_moves: the moves lead up to the start position.' }
        white: { type: string, description: set_players }
        black: { type: string, description: set_players }
        event: { type: string, description: set_players }
        round: { type: string, description: set_players }
        next: { type: boolean, description: set_players }
        result: { type: string, description: 'set_result: 1-0, 0-1, 1/2-1/2 or *.' }
        corners: { type: array, items: { type: number }, minItems: 8, maxItems: 8, description: set_corners }
        quarters: { type: integer, minimum: -3, maximum: 3, description: turn_board }
        start: { type: boolean, description: 'plan, expect' }
        centre: { type: boolean, description: 'plan, expect' }
        slide: { type: boolean, description: 'plan: asks for paths instead of steps.' }
        acknowledge: { type: boolean, description: 'expect: asks for an immediate reply with accepted, before the result.' }
        timeout_ms: { type: integer, minimum: 1, maximum: 3600000, description: expect }
        points: { type: array, maxItems: 100, items: { allOf: [{ $ref: '#/components/schemas/touch' }, { required: [arm] }] }, description: calibrate_arm }
        up: { enum: ['', +x, -x, +y, -y, +z, -z], description: calibrate_arm }
        forget: { type: boolean, description: calibrate_arm }
        slots: { type: object, additionalProperties: { $ref: '#/components/schemas/content' }, description: 'set_graveyard: by slot number.' }
        reset: { type: boolean, description: set_graveyard }
        point: { $ref: '#/components/schemas/virtualPoint' }
        path: { type: array, minItems: 2, items: { $ref: '#/components/schemas/virtualPoint' }, description: simulate }
        square: { $ref: '#/components/schemas/square' }
        piece: { $ref: '#/components/schemas/content' }
        fault: { enum: [miss, drop], description: simulate }
        seconds:
          type: integer
          minimum: 0
          maximum: 3600
          description: >-
            delay_spectators: delays the daemon's spectator pages by at least this long for the next 12 hours, across
            restarts. The longest unexpired request applies, and 0 cancels all requests. A delayed broadcast sends it.
      allOf:
        - if: { properties: { type: { const: set_position } } }
          then: { required: [fen] }
        - if: { properties: { type: { enum: [force_move, replace_move] } } }
          then: { required: [move] }
        - if: { properties: { type: { const: replace_moves } } }
          then: { required: [moves] }
        - if: { properties: { type: { const: simulate } } }
          then: { required: [action] }
        - if: { properties: { type: { const: set_result } } }
          then: { required: [result] }
        - if: { properties: { type: { const: delay_spectators } } }
          then: { required: [seconds] }
        - if: { properties: { type: { enum: [plan, expect] } } }
          then: { anyOf: [{ required: [move] }, { required: [fen] }, { required: [start] }, { required: [centre] }] }

    reply:
      type: object
      required: [v, ok]
      properties:
        v: { $ref: '#/components/schemas/v' }
        ok: { type: boolean }
        id: { $ref: '#/components/schemas/id' }
        error:
          enum: [malformed, unknown_type, too_large, too_fast, retained, repeated, stale, no_game, finished, invalid, not_saved,
                 not_clear, out_of_sync, unclear, missing_pieces, graveyard_full, out_of_reach, no_path, too_few_points,
                 points_in_line, bad_fit, mismatched, timed_out, cancelled]
        message: { type: string }
        game: { $ref: '#/components/schemas/game' }
        ply: { $ref: '#/components/schemas/ply' }
        fen: { $ref: '#/components/schemas/fen' }
        arm: { $ref: '#/components/schemas/armState' }
        accepted: { const: true, description: 'expect with acknowledge: the result follows in a second reply.' }
        paths: { type: array, items: { $ref: '#/components/schemas/path' }, description: plan with slide }
        lift_mm: { type: number, description: plan }
        steps: { type: array, items: { allOf: [{ $ref: '#/components/schemas/location' }, { required: [action, piece] }] }, description: plan }
        result: { enum: [matched, mismatched, timed_out, cancelled], description: expect }
        differences:
          type: array
          description: expect
          items:
            type: object
            required: [square, expected, found, cause]
            properties:
              square: { $ref: '#/components/schemas/square' }
              expected: { $ref: '#/components/schemas/content' }
              found: { $ref: '#/components/schemas/content' }
              cause: { enum: [missing, unmoved, unexpected, wrong_piece, toppled, off_centre, foreign_object, unverified] }
        touch: { type: array, items: { $ref: '#/components/schemas/touch' }, description: 'calibrate_arm with no points' }
        residual_mm: { type: number, description: calibrate_arm }
        residuals_mm: { type: array, items: { type: number }, description: calibrate_arm }
        square_mm: { type: number, description: calibrate_arm }
        simulation: { $ref: '#/components/schemas/simulation' }
      if: { properties: { ok: { const: false } } }
      then: { required: [error, message] }

    simulation:
      type: object
      description: The true state of a virtual board, in the reply to simulate.
      required: [placement, off_board, held, parked, collisions, faults]
      properties:
        placement: { type: string, description: The first field of a FEN. }
        off_board: { type: string, description: The FEN letters of the pieces beside the board. }
        held: { $ref: '#/components/schemas/content' }
        parked: { type: boolean }
        collisions: { type: integer, minimum: 0 }
        faults: { type: array, items: { enum: [miss, drop] } }
    virtualPoint:
      type: object
      description: "simulate: a point in the virtual arm's frame. z is ignored."
      required: [x, 'y']
      properties: { x: { type: number }, 'y': { type: number }, z: { type: number } }

    claim:
      type: object
      required: [v, instance, process, held_ms]
      properties:
        v: { $ref: '#/components/schemas/v' }
        instance: { type: string, description: Identifies the daemon across restarts. }
        process: { type: string, description: Identifies one run of the daemon. }
        held_ms: { type: integer, minimum: 0 }

    claim_query:
      type: object
      required: [v]
      properties:
        v: { $ref: '#/components/schemas/v' }
        process: { type: string, description: Identifies the sender. A test of the broker's size limit has none. }

    location:
      type: object
      description: A point at a square or a slot, from a1's outer corner with x towards h1, y towards a8 and z up.
      required: [x, 'y', z]
      oneOf: [{ required: [square] }, { required: [slot] }]
      properties:
        action: { enum: [pick, place] }
        square: { $ref: '#/components/schemas/square' }
        slot: { type: integer, minimum: 0 }
        piece: { type: string, pattern: '^[PNBRQKpnbrqk]$' }
        x: { type: number }
        'y': { type: number }
        z: { type: number }
        height: { type: number }
        arm: { $ref: '#/components/schemas/point' }
    path:
      type: object
      description: One piece, dragged in straight lines from the first waypoint to the last.
      required: [role, piece, waypoints]
      properties:
        role: { enum: [move, aside, back] }
        piece: { type: string, pattern: '^[PNBRQKpnbrqk]$' }
        from: { $ref: '#/components/schemas/squareOrSlot' }
        to: { $ref: '#/components/schemas/squareOrSlot' }
        waypoints:
          type: array
          minItems: 2
          items:
            type: object
            required: [x, 'y']
            properties: { x: { type: number }, 'y': { type: number }, arm: { $ref: '#/components/schemas/point' } }
    squareOrSlot:
      type: object
      oneOf: [{ required: [square] }, { required: [slot] }]
      properties: { square: { $ref: '#/components/schemas/square' }, slot: { type: integer, minimum: 0 } }
    touch:
      type: object
      oneOf: [{ required: [corner] }, { required: [square] }, { required: [board] }]
      properties:
        corner: { enum: [a1, h1, h8, a8] }
        square: { $ref: '#/components/schemas/square' }
        board:
          type: object
          required: [x, 'y']
          properties: { x: { type: number }, 'y': { type: number } }
        arm:
          type: object
          description: In the arm's frame. A gantry leaves z out of every point.
          required: [x, 'y']
          properties: { x: { type: number }, 'y': { type: number }, z: { type: number } }
    point:
      type: object
      description: In the arm's frame.
      required: [x, 'y', z]
      properties: { x: { type: number }, 'y': { type: number }, z: { type: number } }

    v: { const: 1 }
    game: { type: string, minLength: 1, description: An id that is never reused. }
    time: { type: string, format: date-time }
    seq: { type: integer, minimum: 1 }
    late: { type: boolean }
    ply: { type: integer, minimum: 0 }
    id: { type: [string, number] }
    fen: { type: string, pattern: '^([1-8PNBRQKpnbrqk]+/){7}[1-8PNBRQKpnbrqk]+ [wb] (-|[KQkq]+) (-|[a-h][36]) \d+ \d+$' }
    uci: { type: string, pattern: '^([a-h][1-8]){2}[nbrq]?$' }
    moves: { type: array, items: { $ref: '#/components/schemas/uci' } }
    square: { type: string, pattern: '^[a-h][1-8]$' }
    squares: { type: array, items: { $ref: '#/components/schemas/square' } }
    content: { type: string, pattern: '^[PNBRQKpnbrqk]?$', description: 'A piece''s letter in a FEN, or nothing.' }
    doubt: { enum: [unclear, unseen, order, promotion, gap, position, orientation] }
    armState: { enum: [none, valid, checking, invalid] }
