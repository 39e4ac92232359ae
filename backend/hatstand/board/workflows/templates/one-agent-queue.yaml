version: 2
type: kandev_workflow
workflows:
  - name: One agent, one queue
    description: A profile works through what is ready, two tasks at a time. Reply to send one back.
    agent_profile: {agent_name: Worker}
    steps:
      - name: Backlog
        position: 0
        color: bg-neutral-400
        is_start_step: true
        allow_manual_move: true
      - name: Ready
        position: 1
        color: bg-cyan-500
        allow_manual_move: true
      - name: Doing
        position: 2
        color: bg-blue-500
        allow_manual_move: true
        wip_limit: 2
        pull_from_step_position: 1
        prompt: >
          Do the task “{task_title}”, and end with a short account of what you did.


          {{task_prompt}}
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
      - name: Check
        position: 3
        color: bg-yellow-500
        allow_manual_move: true
        events:
          on_turn_start: [{type: move_to_previous}]
      - name: Done
        position: 4
        color: bg-green-500
        allow_manual_move: true
        complete_task_on_enter: true
        auto_archive_after_hours: 168
