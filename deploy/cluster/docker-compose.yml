# Two nodes on one PostgreSQL. docs/cluster.md says what goes into .env.
services:
  node1: &node
    build: ../..
    hostname: node1
    restart: unless-stopped
    # No depends_on: a node waits for its database.
    environment:
      STATE_URL: postgres://feedpipe@postgres/feedpipe
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
      SPLUNK_HEC_URL: ${SPLUNK_HEC_URL:?set SPLUNK_HEC_URL in .env}
      SPLUNK_HEC_TOKEN: ${SPLUNK_HEC_TOKEN:?set SPLUNK_HEC_TOKEN in .env}
    volumes:
      - ./config.toml:/etc/feedpipe/config.toml:ro
    read_only: true
    # The binary unpacks LevelDB's addon here and runs it.
    tmpfs:
      - /tmp:exec,mode=1777
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s

  node2:
    <<: *node
    hostname: node2

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: feedpipe
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql

volumes:
  postgres:
